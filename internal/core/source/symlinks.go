package source

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// A symlink that is followed makes its target part of the source. If the run
// writes there, it would write to its own source.

// refer returns a reference to an entry of the open directory.
func (l *Local) refer(dir int, e *Entry) fsx.Ref {
	selection := &l.opts.Select
	ref := fsx.Ref{FD: dir, Name: e.Name, Follow: selection.FollowLinks}
	if selection.FollowOnly != nil || selection.Tops != nil && selection.Tops.Repeats { // only then is the path worth spelling
		ref.Follow = selection.Follows(dir, e.Dir.Path(), e.Name)
	}
	return ref
}

func (l *Local) isWritten(fd int) bool {
	if l.opts.Written == nil {
		return false
	}
	path, err := fsx.PathOf(fd)
	return err == nil && l.opts.Written(path)
}

// linkIsWritten reports a symlink whose target the run writes to.
func (l *Local) linkIsWritten(dir int, name string) bool {
	if st, err := fsx.At(dir, name).Stat(); l.opts.Written == nil || err != nil || !fsx.IsSymlink(&st) {
		return false
	}
	fd, err := fsx.Open(dir, name, unix.O_PATH, 0, true)
	if err != nil {
		return false
	}
	defer fsx.Close(fd)
	return l.isWritten(fd)
}

// Link is a path in the source, and a real path that following it comes to.
type Link struct{ Spelled, Reaches string }

// LinkedInto walks the source and returns the real paths that matter, among
// those that its symlinks lead to or through. They must be known before the
// first change, which could come before the walk meets the link.
func (l *Local) LinkedInto(ctx context.Context, matters func(realPath string) bool) ([]Link, error) {
	walker, err := walk.New[struct{}](l.opts.Root, l.opts.Select)
	if err != nil {
		return nil, err
	}
	defer walker.Close()
	finder := &linkFinder{local: l, matters: matters}
	walker.Run(ctx, finder)
	return finder.found, ctx.Err()
}

type linkFinder struct {
	local   *Local
	matters func(realPath string) bool
	found   []Link
}

func (f *linkFinder) Enter(dir *walk.Dir, _ struct{}) (struct{}, bool) {
	dir.Lazy = true
	if dir.Path == "." {
		return struct{}{}, true
	}
	spelled := f.local.Spell(dir.Source, dir.Path)
	f.follow(spelled, spelled)
	path, err := fsx.PathOf(dir.FD)
	if err == nil && f.matters(path) {
		f.found = append(f.found, Link{spelled, path})
		return struct{}{}, false
	}
	return struct{}{}, true
}

func (f *linkFinder) Visit(entry *walk.Entry, _ struct{}) {
	if !entry.Unexamined && f.local.opts.Select.Follows(entry.FD, entry.Dir.Path, entry.Name) {
		f.follow(f.local.Spell(entry.Source, fsx.Join(entry.Dir.Path, entry.Name)), fsx.PathTo(entry.FD)+"/"+entry.Name)
	}
}

// follow notes each step of a chain of symlinks.
func (f *linkFinder) follow(spelled, path string) {
	const mostSteps = 40 // the kernel's own limit
	for range mostSteps {
		target, err := os.Readlink(path)
		if err != nil {
			return
		}
		if dir, _ := operand.Split(path); !filepath.IsAbs(target) {
			target = dir + "/" + target
		}
		for _, step := range operand.Steps(target) {
			if f.matters(step) {
				f.found = append(f.found, Link{spelled, step})
			}
		}
		path = target
	}
}

// Fail leaves errors for the real walk to report.
func (*linkFinder) Fail(*fs.PathError, int) {}
func (*linkFinder) Visited(struct{})        {}
func (*linkFinder) Leave(struct{})          {}
func (*linkFinder) Idle()                   {}
