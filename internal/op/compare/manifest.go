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
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/lines"
	"ringsync/internal/content/manifest"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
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

	queue := make(chan manifest.Entry, 256)
	var checkers sync.WaitGroup
	for range opts.jobs() {
		checkers.Go(func() {
			hasher := newHasher(opts, 1)
			defer hasher.Close()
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
		c.hashes.warn(list, opts)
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
	err := lines.ReadDamaged(list, false, func(line string, number int, err error) error {
		var file manifest.Entry
		if err == nil && manifest.IsComment(line) {
			return ctx.Err()
		}
		if err == nil {
			file, err = manifest.Parse(line)
		}
		if err == nil {
			file.Hashes, err = c.hashes.narrow(file.Hashes)
		}
		if err != nil && !c.started {
			return err
		}
		c.started = true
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
			c.listed[maphash.String(c.seed, file.Path)] = struct{}{}
			queue <- file
		}
		return ctx.Err()
	})
	if err != nil {
		return fmt.Errorf("manifest: %w", err)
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
			c.matched(size)
			hasher.countFile(size)
		}
	}
}

// warnOfUnlisted is for files that the user asked for by name, and that have no hash.
func (c *manifestCheck) warnOfUnlisted(ctx context.Context, list io.Reader) error {
	var unchecked atomic.Int64
	err := c.findUnlisted(ctx, list, func(string, int64) { unchecked.Add(1) }, func(_, _ string, _ error) {})
	if n := unchecked.Load(); n > 0 && err == nil {
		c.opts.warn(fmt.Sprintf("the manifest lacks %d of the files that the list selects, so those were not checked", n))
	}
	return err
}

// findUnlisted calls found, from any goroutine, for each selected regular file that the manifest lacks.
func (c *manifestCheck) findUnlisted(ctx context.Context, list io.Reader, found func(path string, size int64), fail func(op, path string, err error)) error {
	var self fsx.ID // a manifest kept in the tree cannot list itself
	if file, ok := list.(interface{ Fd() uintptr }); ok {
		if st, err := fsx.FD(int(file.Fd())).Stat(); err == nil {
			self = fsx.IDOf(&st)
		}
	} else if file, ok := list.(interface{ ID() fsx.ID }); ok {
		self = file.ID()
	}
	return walk.Each(ctx, c.opened, c.opts.Select, c.opts.jobs(), func(path string, st *unix.Stat_t, err error) {
		var failure *fs.PathError
		if errors.As(err, &failure) {
			fail(failure.Op, fsx.Under(c.dir, path), failure.Err)
		} else if fsx.IsRegular(st) && !c.isListed(path) && fsx.IDOf(st) != self && !c.isInLostAndFound(path) && !fsx.IsUnfinishedName(filepath.Base(path)) {
			found(path, st.Size)
		}
	})
}

func (c *manifestCheck) isListed(path string) bool {
	_, listed := c.listed[maphash.String(c.seed, path)]
	return listed
}

// isInLostAndFound reports a file that fsck put in its own directory.
func (c *manifestCheck) isInLostAndFound(path string) bool {
	const name = "lost+found"
	above, _, found := strings.Cut("./"+path, "/"+name+"/")
	if !found {
		return false
	}
	fd, err := c.dirs.Open(filepath.Clean(above), unix.O_PATH)
	if err != nil {
		return false
	}
	defer fsx.Close(fd)
	return fsx.IsLostAndFound(fd, name)
}
