package dest

import (
	"context"

	"ringsync/internal/core/dest/unfinished"
	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// This file keeps what an interrupted run has written of a file where the user can see
// it: in a directory for partial files (partial_dir.go), or else under the file's own name.

// keepInterrupted does what it can. The run has stopped, and says so itself.
func (f *File) keepInterrupted() {
	t := f.dir.tree
	if !t.cfg.KeepPartial || !t.log.Stopped() || !f.isWorthKeeping() || f.dir.isAppendOnly() {
		return
	}
	if t.hasPartialDirs() {
		f.closeToOthers()
		_ = f.putInPartialDir()
	} else {
		f.keepAsTorn()
	}
}

// isWorthKeeping leaves out the many small files that were only waiting for their turn.
func (f *File) isWorthKeeping() bool {
	if f.sealed || f.way == inPlace || f.way == inStagedDir || f.lacksRoom || f.dir.tree.isFull.Load() {
		return false
	}
	st, err := fsx.FD(f.staged.FD).Stat()
	return err == nil && fsx.NextData(f.staged.FD, 0) < st.Size && (st.Size < f.size || f.size >= LargeFile)
}

// keepAsTorn gives the file its name. It may have gaps, so it gets the note of a torn
// file, and for programs that know no such note, the earliest date.
func (f *File) keepAsTorn() {
	d, own := f.dir, fsx.TornName(f.name)
	slot := Slot{Dir: d, Name: f.name}
	if f.earlier.At.Reference == 0 {
		slot.Old = f.earlier.Stat
	}
	if !d.unfinished.MayLeave(own) || f.leaveScratch(context.Background()) != nil {
		return
	}
	file, mode := fsx.FD(f.staged.FD), uint32(0o600)
	if !d.tree.policy.Keep.Keeps(meta.Mode) { // the next run will leave it as it is
		mode = f.want.Mode & 0o777
	}
	_ = d.tree.disk.SetMode(file, mode) // a filesystem that refuses has no modes
	if f.staged.PushOut() != nil || d.tree.disk.Redate(file, meta.Time{}, meta.Time{}) != nil {
		return
	}
	// Until the rename, the note stays unknown to the run, since a torn file would get no backup.
	wasTorn := d.unfinished.HasNote(f.name)
	if wasTorn && unfinished.WidenNote(d.tree.disk, f.dirFD, f.name) != nil || !wasTorn && f.writeNote() != nil {
		return
	}
	if f.Publish(slot) == nil {
		d.unfinished.Add(own, f.name)
	} else if !wasTorn {
		d.removeUnfinished(own)
	}
}
