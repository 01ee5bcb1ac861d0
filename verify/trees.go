package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/meta"
	"ringsync/internal/operand"
	"ringsync/internal/text"
	"ringsync/walk"
)

// Trees compares dst with src, which is a directory or one file: the type of
// each entry, link targets, device numbers and content. Findings go to report,
// one call at a time; it may be nil.
//
// The error is for a comparison that could not start, or that ctx cut short.
// It cannot start if dst is src itself, or is a selected directory inside src.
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

	c := &comparison{opts: opts, pair: pair, copies: fsx.Subdirs{Root: root}, findings: findings{report: report}}
	defer c.copies.Close()
	if c.overlap, err = findOverlap(pair, opts.Select); err != nil {
		return Summary{}, err
	}
	inParallel(opts.jobs(), func() {
		v := &comparer{comparison: c, ctx: ctx, hasher: newHasher(opts, 2)}
		defer v.hasher.Close()
		walker.Run(ctx, v)
	})
	if ctx.Err() == nil && c.summary.OK() {
		c.warnOfWeakProof()
	}
	return c.summary, ctx.Err()
}

// comparison is what the goroutines of one Trees call share.
type comparison struct {
	findings
	opts    Options
	pair    operand.Pair
	copies  fsx.Subdirs // the directories of the copy
	overlap overlap
	links   linkTable

	visited      atomic.Bool  // something other than a directory was selected
	sharedInodes atomic.Int64 // files whose copy is a hard link to them
}

func (c *comparison) warnOfWeakProof() {
	source := text.Quote(c.pair.Src(cmp.Or(c.pair.SrcName, ".")))
	switch shared := c.sharedInodes.Load(); {
	case shared > 0:
		c.opts.warn(fmt.Sprintf("%d of the files in %s are hard links to the source, not separate copies", shared, text.Quote(c.pair.DstDir)))
	case c.visited.Load():
	case c.opts.Select.Filter != nil || c.opts.Select.List != nil:
		c.opts.warn("no file in source " + source + " is selected, so none was checked")
	default:
		c.opts.warn("source " + source + " is empty of files, so none was checked; is a disk not mounted?")
	}
}

// copyDir is the copy of a source directory.
type copyDir struct {
	fd     int
	absent bool // so all below it is missing

	// With Strict and OneFileSystem: where it lies, and whether that is in a
	// mount inside the copy. A sync deletes nothing there, so nothing is extra.
	place      fsx.Place
	otherMount bool
}

// comparer is one goroutine's walk.Visitor.
type comparer struct {
	*comparison
	ctx     context.Context
	hasher  *hasher
	listBuf []byte
}

func (c *comparer) Enter(dir *walk.Dir, parent copyDir) (copyDir, bool) {
	if c.opts.Select.FollowLinks && dir.Path != "." && dir.Coverage != walk.MountPoint && c.overlap.liesInCopy(dir.FD) {
		c.fail("check", c.pair.Src(dir.Path), errLeadsToCopy)
		return copyDir{}, false
	}
	fd, err := -1, error(unix.ENOENT)
	if !parent.absent {
		fd, err = c.copies.Open(dir.Path, unix.O_PATH)
	}
	switch err {
	case nil:
		return c.enterCopy(dir, fd, parent)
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

// enterCopy takes over fd, the open copy of dir.
func (c *comparer) enterCopy(dir *walk.Dir, fd int, parent copyDir) (copyDir, bool) {
	state := copyDir{fd: fd}
	if c.pair.IsFile() {
		return state, true
	}
	st, err := fsx.FD(fd).Stat()
	if err == nil && fsx.IDOf(&st) == fsx.IDOf(&dir.Stat) && dir.Coverage != walk.MountPoint {
		err = errIsSource
	}
	if err == nil && c.opts.Strict && c.opts.Select.OneFileSystem {
		state.place, err = placeOf(fsx.FD(fd), c.opts.Select)
		state.otherMount = dir.Path != "." && (parent.otherMount || state.place != parent.place)
	}
	if err != nil {
		c.fail("check", c.pair.Dst(dir.Path), err)
		fsx.Close(fd)
		return copyDir{}, false
	}
	if c.opts.Strict {
		c.compareDirectories(dir, state, st)
	}
	return state, true
}

func (c *comparer) Visit(entry *walk.Entry, dir copyDir) {
	c.visited.Store(true)
	e := entries{
		dir:     entry.Dir.Path,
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
		c.add(Finding{Kind: Missing, Path: c.pair.Counterpart(e.path())})
	case err != nil:
		c.fail("stat", c.pair.Dst(e.path()), err)
	case e.src.Follow && !c.pair.IsFile() && c.overlap.leadsToCopy(e.src):
		c.fail("check", c.pair.Src(e.path()), errLeadsToCopy)
	case e.isOneEntry():
		c.fail("check", c.pair.Dst(e.path()), errIsSource)
	default:
		if e.isOneInode() && fsx.IsRegular(&e.srcStat) {
			c.sharedInodes.Add(1)
		}
		detail := c.compareContent(&e)
		if detail == "" && c.opts.Strict {
			detail = c.compareMetadata(&e)
		}
		if detail != "" {
			c.differs(c.pair.Counterpart(e.path()), detail)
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
	dir              string
	src, dst         fsx.Ref
	srcStat, dstStat unix.Stat_t
	statOnly         bool // a mount point, of which a sync copies no xattrs
}

// path is built only for a finding: in a deep tree it is long.
func (e *entries) path() string {
	if e.src.Name == "." {
		return e.dir
	}
	return fsx.Join(e.dir, e.src.Name)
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
		defer c.hasher.forgetFile()
		want, size, srcErr := c.hasher.sum(c.ctx, e.src)
		got, _, dstErr := c.hasher.sum(c.ctx, e.dst)
		if !c.bothRead(e, srcErr, dstErr) {
			return ""
		}
		if want != got {
			return "content"
		}
		c.matched(size)
		c.hasher.countFile(size)
	}
	return ""
}

func (c *comparer) bothRead(e *entries, srcErr, dstErr error) bool {
	if srcErr != nil {
		c.fail("read", c.pair.Src(e.path()), srcErr)
	} else if dstErr != nil {
		c.fail("read", c.pair.Dst(e.path()), dstErr)
	}
	return srcErr == nil && dstErr == nil
}

func (c *comparer) compareMetadata(e *entries) string {
	src, dst := fsx.Portable(&e.srcStat), fsx.Portable(&e.dstStat)
	if e.statOnly {
		return src.Meta(nil).Diff(dst.Meta(nil)).String()
	}
	want, srcErr := e.src.Xattrs()
	got, dstErr := e.dst.Xattrs()
	if !c.bothRead(e, os.NewSyscallError("read xattrs of", srcErr), os.NewSyscallError("read xattrs of", dstErr)) {
		return ""
	}
	return (src.Meta(want).Diff(dst.Meta(got)) | meta.HardLinks.If(!c.links.agree(&e.srcStat, &e.dstStat))).String()
}
