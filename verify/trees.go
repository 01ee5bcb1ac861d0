package verify

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/digest"
	"ringsync/internal/fsx"
	"ringsync/internal/meta"
	"ringsync/internal/operand"
	"ringsync/walk"
)

// Trees compares dst with src, which is a directory or one file: the type of
// each entry, link targets, device numbers and content. Findings go to report,
// one call at a time. The error is for a comparison that could not start, or
// that ctx cut short.
func Trees(ctx context.Context, src, dst string, opts Options, report func(Finding)) (Summary, error) {
	if len(opts.Select.Merge) > 0 {
		return Summary{}, errors.New("merged trees cannot be verified")
	}
	pair, err := operand.Resolve(src, dst)
	if err != nil {
		return Summary{}, err
	}
	if opts.Select, err = pair.Narrow(opts.Select); err != nil {
		return Summary{}, err
	}
	walker, err := walk.New[copyDir](pair.SrcDir, opts.Select)
	if err != nil {
		return Summary{}, err
	}
	defer walker.Close()
	root, err := fsx.OpenRoot(pair.DstDir)
	if err != nil {
		return Summary{}, &fs.PathError{Op: "open destination", Path: pair.DstDir, Err: err}
	}
	defer fsx.Close(root)

	c := &comparison{opts: opts, pair: pair, root: root, findings: findings{report: report}}
	inParallel(opts.jobs(), func() {
		v := &comparer{comparison: c, ctx: ctx, hasher: opts.newHasher(2)}
		defer v.hasher.Close()
		walker.Run(ctx, v)
	})
	return c.summary, ctx.Err()
}

// comparison is what the goroutines of one Trees call share.
type comparison struct {
	findings
	opts  Options
	pair  operand.Pair
	root  int
	links linkTable
}

// copyDir is the copy of a source directory.
type copyDir struct {
	fd     int
	absent bool // so all below it is missing
}

// comparer is one goroutine's walk.Visitor.
type comparer struct {
	*comparison
	ctx    context.Context
	hasher digest.Reader
}

func (c *comparer) Enter(dir *walk.Dir, parent copyDir) (copyDir, bool) {
	fd, err := -1, error(unix.ENOENT)
	if !parent.absent {
		fd, err = fsx.OpenDir(c.root, dir.Path, unix.O_PATH, false)
	}
	switch err {
	case nil:
		if c.opts.Strict && !c.pair.IsFile() {
			c.compareDirectories(dir, fd)
		}
		return copyDir{fd: fd}, true
	case unix.ENOENT:
		c.add(Finding{Kind: Missing, Path: dir.Path})
	case unix.ENOTDIR, unix.ELOOP:
		c.differs(dir.Path, "not a directory")
	default:
		c.fail("open", c.pair.Dst(dir.Path), err)
		return copyDir{}, false
	}
	return copyDir{absent: true}, true
}

func (c *comparer) Visit(entry *walk.Entry, dir copyDir) {
	e := entries{
		path:    fsx.Join(entry.Dir.Path, entry.Name),
		src:     fsx.Ref{FD: entry.Dir.FD, Name: entry.Name, Follow: c.opts.Select.FollowLinks},
		dst:     fsx.At(dir.fd, c.pair.Counterpart(entry.Name)),
		srcStat: entry.Stat,
	}
	err := error(unix.ENOENT)
	if !dir.absent {
		e.dstStat, err = e.dst.Stat()
	}
	switch {
	case err == unix.ENOENT:
		c.add(Finding{Kind: Missing, Path: c.pair.Counterpart(e.path)})
	case err != nil:
		c.fail("stat", c.pair.Dst(e.path), err)
	default:
		detail := c.compareContent(&e)
		if detail == "" && c.opts.Strict {
			detail = c.compareMetadata(&e)
		}
		if detail != "" {
			c.differs(c.pair.Counterpart(e.path), detail)
		}
	}
}

func (c *comparer) Visited(dir copyDir) {
	if !dir.absent {
		fsx.Close(dir.fd)
	}
}

func (c *comparer) Leave(copyDir) {}

func (c *comparer) Idle() {}

func (c *comparer) Fail(err *fs.PathError, _ int) { c.fail(err.Op, c.pair.Src(err.Path), err.Err) }

// entries is an entry and its copy.
type entries struct {
	path             string
	src, dst         fsx.Ref
	srcStat, dstStat unix.Stat_t
}

// compareContent says what differs, or nothing.
func (c *comparer) compareContent(e *entries) string {
	src, dst := &e.srcStat, &e.dstStat
	switch {
	case fsx.Type(src) != fsx.Type(dst):
		return fmt.Sprintf("a %s, not a %s", fsx.TypeName(dst), fsx.TypeName(src))
	case fsx.IsSymlink(src):
		want, srcErr := e.src.Readlink()
		got, dstErr := e.dst.Readlink()
		if c.bothRead(e, os.NewSyscallError("readlink", srcErr), os.NewSyscallError("readlink", dstErr)) && want != got {
			return "link target"
		}
	case !fsx.IsRegular(src):
		if src.Rdev != dst.Rdev {
			return "device number"
		}
	case src.Size != dst.Size && src.Blocks > 0: // files in /proc and /sys have no blocks, and misstate their size
		return fmt.Sprintf("%d bytes, not %d", dst.Size, src.Size)
	default:
		defer c.opts.countFile()
		want, size, srcErr := c.hasher.Named(c.ctx, e.src, c.opts.Direct)
		got, _, dstErr := c.hasher.Named(c.ctx, e.dst, c.opts.Direct)
		if !c.bothRead(e, srcErr, dstErr) {
			return ""
		}
		if want != got {
			return "content"
		}
		c.matched(size)
	}
	return ""
}

func (c *comparer) bothRead(e *entries, srcErr, dstErr error) bool {
	if srcErr != nil {
		c.fail("read", c.pair.Src(e.path), srcErr)
	} else if dstErr != nil {
		c.fail("read", c.pair.Dst(e.path), dstErr)
	}
	return srcErr == nil && dstErr == nil
}

func (c *comparer) compareMetadata(e *entries) string {
	want, srcErr := meta.Complete(e.src, &e.srcStat)
	got, dstErr := meta.Complete(e.dst, &e.dstStat)
	if !c.bothRead(e, os.NewSyscallError("read xattrs of", srcErr), os.NewSyscallError("read xattrs of", dstErr)) {
		return ""
	}
	return (want.Diff(got) | meta.HardLinks.If(!c.links.agree(&e.srcStat, &e.dstStat))).String()
}
