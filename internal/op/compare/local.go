package compare

import (
	"context"
	"io/fs"
	"os"

	"ringsync/internal/content/digest"
	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/ignore"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// Trees compares dst with src, both on this machine. It is verify.Trees.
//
// It reads the source itself, not through package source, so that a mistake in
// how a sync reads is not repeated by the check.
func Trees(ctx context.Context, src, dst string, opts Options, report func(Finding)) (Summary, error) {
	if len(opts.Select.Merge) > 0 {
		return Summary{}, errMerged
	}
	pair, err := operand.ResolveFor(src, dst, opts.Select)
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
	trees, err := findOverlap(pair, pair.SrcDir, opts.Select)
	if err != nil {
		return Summary{}, err
	}
	return newComparison(pair, pair.Src, root, opts, report).run(ctx, 2, func(c *comparer) error {
		walker.Run(ctx, &localVisitor{comparer: c, overlap: trees})
		return nil
	})
}

// localVisitor is one goroutine's walk.Visitor.
type localVisitor struct {
	*comparer
	overlap overlap
	entry   localEntry // reused, so that a visit allocates nothing
}

func (v *localVisitor) Enter(dir *walk.Dir, parent copyDir) (copyDir, bool) {
	if v.opts.Select.FollowLinks && dir.Path != "." && dir.Coverage != walk.MountPoint && v.overlap.liesInCopy(dir.FD) {
		v.fail("check", v.spellSource(dir.Path), errLeadsToCopy)
		return copyDir{}, false
	}
	if ignore.IsMarkedRoot(dir.Filter, dir.Path, dir.Names) {
		v.warnOfMarkedRoot()
	}
	return v.enter(&localDir{localInode{fsx.At(dir.FD, "."), fsx.Portable(&dir.Stat), &v.modeless}, dir}, parent)
}

func (v *localVisitor) Visit(entry *walk.Entry, dir copyDir) {
	ref := fsx.Ref{FD: entry.FD, Name: entry.Name, Follow: v.opts.Select.Follows(entry.FD, entry.Dir.Path, entry.Name)}
	v.entry = localEntry{localInode{ref, fsx.Portable(&entry.Stat), &v.modeless}, entry.Dir.Path, v}
	v.visit(&v.entry, dir)
}

func (v *localVisitor) Fail(err *fs.PathError, _ int) { v.failInWalk(err) }
func (*localVisitor) Visited(dir copyDir)             { dir.close() }
func (*localVisitor) Leave(copyDir)                   {}
func (*localVisitor) Idle()                           {}

type localInode struct {
	ref      fsx.Ref
	st       meta.Stat
	modeless *fsx.Modeless
}

// isModeless goes by the directory, as a sync does.
func (i *localInode) isModeless() bool {
	dir, err := fsx.FD(i.ref.FD).Stat()
	return err == nil && i.modeless.Is(i.ref.FD, dir.Dev)
}

func (i *localInode) stat() *meta.Stat { return &i.st }

func (i *localInode) xattrs() ([]meta.Xattr, error) {
	attrs, err := i.ref.Xattrs()
	return attrs, os.NewSyscallError("read xattrs of", err)
}

// localDir is a sourceDir that the walker holds open.
type localDir struct {
	localInode
	dir *walk.Dir
}

func (d *localDir) path() string                { return d.dir.Path }
func (d *localDir) coverage() walk.Coverage     { return d.dir.Coverage }
func (d *localDir) isSelected(name string) bool { return d.dir.Has(name) }

func (d *localDir) isLeftOut(name string) bool {
	_, err := fsx.At(d.dir.FD, name).Stat()
	return err == nil && !d.dir.Has(name)
}

// rules are the ones that the walker has read in the source.
func (d *localDir) rules(walk.Filter, int) (walk.Filter, error) { return d.dir.Filter, nil }

// localEntry is a sourceEntry in a directory that the walker holds open.
type localEntry struct {
	localInode
	dir     string
	visitor *localVisitor
}

func (e *localEntry) name() string { return e.ref.Name }
func (e *localEntry) path() string { return fsx.Join(e.dir, e.ref.Name) }

func (e *localEntry) linkTarget() (string, error) {
	target, err := e.ref.Readlink()
	return target, os.NewSyscallError("readlink", err)
}

func (e *localEntry) startSum() func() (digest.Sum, error) {
	sum, _, err := e.visitor.hasher.sum(e.visitor.ctx, e.ref)
	return func() (digest.Sum, error) { return sum, err }
}

func (e *localEntry) isMountPoint() bool {
	mounted, _ := e.ref.IsMountPoint()
	return mounted
}

func (e *localEntry) leadsToCopy() bool {
	return e.ref.Follow && !e.visitor.pair.IsFile() && e.visitor.overlap.leadsToCopy(e.ref)
}
