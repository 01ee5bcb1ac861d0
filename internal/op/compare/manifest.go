package compare

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/manifest"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// Manifest checks the files in dir against the hashes that list holds. It is verify.Manifest.
func Manifest(ctx context.Context, list io.Reader, dir string, opts Options, report func(Finding)) (Summary, error) {
	return ManifestAt(ctx, list, dir, dir, opts, report)
}

// ManifestAt is Manifest for a directory that is opened by another path than the one that names it.
func ManifestAt(ctx context.Context, list io.Reader, opened, dir string, opts Options, report func(Finding)) (Summary, error) {
	root, err := fsx.OpenRoot(opened)
	if err != nil {
		return Summary{}, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	defer fsx.Close(root)
	c := &manifestCheck{opts: opts, opened: opened, dir: dir, findings: findings{report: report}, listed: map[uint64]struct{}{}, seed: maphash.MakeSeed()}
	c.dirs = fsx.Subdirs{Root: root, Follow: opts.Select.FollowLinks}
	defer c.dirs.Close()
	if err := c.hashes.choose(opts.Hash); err != nil {
		return Summary{}, err
	}

	if file, ok := list.(interface{ Name() string }); ok {
		c.name = file.Name()
	}

	queue := make(chan manifest.Entry, 256)
	var checkers sync.WaitGroup
	for range opts.jobs() {
		checkers.Go(func() {
			hasher := newHasher(opts, 1)
			defer hasher.Close()
			hasher.lastMatch, _ = manifest.NamedHash(c.name) // which is tried first
			for file := range queue {
				c.check(ctx, hasher, file)
				hasher.forgetFile()
			}
		})
	}
	err = c.read(ctx, list, queue)
	close(queue)
	checkers.Wait()
	c.reportMissing(ctx, list)
	if err == nil {
		c.reportAskedFor(ctx, list)
	}
	switch {
	case err != nil:
	case opts.Strict || !c.started: // which names what an empty manifest lacks
		err = c.findUnlisted(ctx, list, func(path string, _ int64) { c.add(Finding{Kind: Extra, Path: path}) }, c.fail)
	case opts.Select.List != nil && opts.Warn != nil:
		err = c.warnOfUnlisted(ctx, list)
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	if err == nil {
		c.hashes.warn(c.name, opts)
	}
	if err == nil && !c.started {
		c.add(Finding{Kind: Failed, Err: errors.New("the manifest names no file to check")})
	} else if err == nil && c.summary == (Summary{}) {
		c.add(Finding{Kind: Failed, Err: errors.New("no file in the manifest is selected, so none was checked")})
	}
	return c.summary, err
}

type manifestCheck struct {
	findings
	opts    Options
	name    string // of the manifest, if it has one
	opened  string
	dir     string
	dirs    fsx.Subdirs
	started bool                // the manifest has had an entry
	listed  map[uint64]struct{} // the hashes of the paths, which take less room
	seed    maphash.Seed
	missing missingFiles
	hashes  hashChoice
}

func (c *manifestCheck) read(ctx context.Context, list io.Reader, queue chan<- manifest.Entry) error {
	selects := c.opts.Select.Selector(c.dirs.Root)
	take := func(file manifest.Entry, number int, err error) error {
		if err == nil {
			file.Path, err = c.relative(file.Path)
		}
		selected := false
		if err == nil {
			selected, err = selects(file.Path, false)
		}
		if err != nil {
			c.add(Finding{Kind: Failed, Err: fmt.Errorf("manifest: line %d: %w", number, err)})
		} else if selected {
			c.noteListed(file.Path)
			queue <- file
		}
		return ctx.Err()
	}
	var waiting []waitingLine
	parser := manifest.Parser{IsBag: manifest.IsBag(c.name)}
	prose, err := parser.Read(list, func(line manifest.Line, number int, err error) error {
		if err == nil {
			line.Hashes, err = c.hashes.narrow(line.Hashes)
		}
		if err != nil && !c.started {
			return err
		}
		c.started = true
		if err == nil && c.mustWait(line) {
			waiting = append(waiting, waitingLine{line, number})
			return ctx.Err()
		}
		return take(line.Entry, number, err)
	})
	if err != nil {
		return fmt.Errorf("manifest: %w", err)
	}
	if prose.Count > 0 {
		c.opts.warn(fmt.Sprintf("the manifest has a heading or a signature, which is not checked: %d of its lines, from line %d on", prose.Count, prose.First))
	}
	c.settle(ctx, waiting)
	for _, line := range waiting {
		if err := take(line.Entry, line.number, nil); err != nil {
			return err
		}
	}
	return nil
}

// relative keeps a manifest from pointing outside the directory being checked.
func (c *manifestCheck) relative(path string) (string, error) {
	if !strings.Contains("/"+path+"/", "/../") {
		if !filepath.IsAbs(path) {
			return filepath.Clean(path), nil
		}
		for _, resolve := range []func(string) (string, error){filepath.Abs, operand.Real} {
			dir, err := resolve(c.dir)
			if rest, ok := fsx.Within(dir, filepath.Clean(path)); ok && err == nil {
				return rest, nil
			}
		}
	}
	return "", fmt.Errorf("%s is not a path inside %s", text.Quote(path), text.Quote(c.dir))
}

func (c *manifestCheck) check(ctx context.Context, hasher *hasher, file manifest.Entry) {
	ref := fsx.Ref{Name: filepath.Base(file.Path), Follow: c.opts.Select.FollowLinks}
	var st unix.Stat_t
	var err error
	if ref.FD, err = c.dirs.Open(filepath.Dir(file.Path), unix.O_PATH); err == nil {
		defer fsx.Close(ref.FD)
		st, err = ref.Stat()
	}
	switch {
	case err == unix.ENOENT && strings.TrimRight(file.Path, " \t") != file.Path:
		c.add(Finding{Kind: Missing, Path: file.Path, Detail: "the space at the end of its manifest line counts as part of the name"})
	case err == unix.ENOENT, err == unix.ENOTDIR, err == unix.ELOOP:
		c.missing.add(file)
	case err != nil:
		c.fail("open", fsx.Under(c.dir, file.Path), err)
	case !fsx.IsRegular(&st):
		c.differs(file.Path, "a "+fsx.TypeName(&st)+", not a file")
	default:
		defer c.opts.meter.Take(st.Size, func() string { return file.Path }).Drop()
		switch by, size, err := hasher.match(ctx, ref, file); {
		case err != nil:
			c.fail("read", fsx.Under(c.dir, file.Path), err)
		case by == 0:
			c.hashes.noteMismatch(file.Hashes)
			c.differs(file.Path, "content")
		default:
			c.hashes.noteMatch(by)
			c.matched(size, hasher.reader.Data)
			hasher.countFile(size)
		}
	}
}
