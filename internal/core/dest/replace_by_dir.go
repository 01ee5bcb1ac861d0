package dest

import (
	"os"

	"ringsync/internal/core/dest/backup"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// ReplaceByDir makes a directory in place of another kind of entry, so that the name is never empty. With stages
// it is StageDir, and old stays until the directory's own files are on the disk: it may be the only copy of one.
func (d *Dir) ReplaceByDir(name string, old *meta.Stat, mode uint32, stages bool) (*Dir, error) {
	t := d.tree
	if d.isAppendOnly() {
		return nil, errAppendOnly
	}
	if stages && t.mayStageIn(d) {
		return d.stageDir(name, old)
	}
	if t.disk.Pretends() || !d.fs.Kind.IsNative() {
		if err := d.Remove(name, old); err != nil {
			return nil, err
		}
		t.log.Count(func(s *event.Summary) { s.Replaced++ })
		return d.MakeDir(name, mode)
	}
	err := d.With(func(fd int) error {
		temp := t.stager.DirectoryName(fd)
		if err := d.change(func() error { return t.disk.MakeDir(temp, mode) }); err != nil {
			return os.NewSyscallError("mkdir", err)
		}
		err := d.swapInDir(temp, name, old)
		if err != nil {
			_ = t.disk.Remove(temp, true) // failing that, the next run does
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	child := d.child(name, Created)
	return child, child.begin()
}

// swapInDir gives the directory at temp a name in the open directory. old is what that held when it was judged, or nil.
func (d *Dir) swapInDir(temp fsx.Ref, name string, old *meta.Stat) error {
	t, at := d.tree, fsx.At(temp.FD, name)
	rename := func() error { return t.disk.Rename(temp, at, false) }
	if old == nil {
		return nameTaken(d.change(rename))
	}
	t.noteUnlinking(old)
	err := d.backUp(at, old, backup.Replaced)
	switch {
	case err != nil:
	case t.disk.Exchange(temp, at) == nil:
		if err = t.disk.Remove(temp, false); err != nil { // another program has put a directory there
			_ = t.disk.Exchange(temp, at)
		}
	default:
		_ = t.disk.Remove(at, false) // if it stays, the rename fails
		err = nameTaken(rename())
	}
	if err == nil {
		t.manifest.Forget(d, name)
		d.Settle(name)
		t.log.Count(func(s *event.Summary) { s.Replaced++ })
	}
	return err
}
