package dest

import (
	"ringsync/internal/core/dest/flush"
	"ringsync/internal/model/event"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// This file is all that ties files and directories to package flush.

// Defer adds a sealed file to the writer's batch, and reports whether it did. If so,
// Flush and then Confirm must come before Publish. full says that it is time for those.
func (w *Writer) Defer(f *File, bytes int64) (deferred, full bool) {
	if !w.tree.flusher.On {
		return false, false
	}
	return true, w.batch.Add(&f.ticket, f.staged.FD, f.dir.fs, bytes)
}

// Flush flushes the writer's batch.
func (w *Writer) Flush() { w.batch.Flush() }

// Confirm makes sure that a file of the batch is on the disk and, if it is to be
// read back, that it has the hash.
func (f *File) Confirm(sum plan.Hash) error {
	t := f.dir.tree
	if err := t.flusher.Confirm(&f.ticket); err != nil || !t.cfg.ReadBack {
		return err
	}
	defer t.log.Meter().Enter(event.Verifying)()
	got, _, err := f.writer.hasher.File(t.log.Context(), f.staged.FD, true)
	if err == nil && got != sum {
		return problem.ReadBackWrong
	}
	return err
}

// FlushKept flushes a file that this run did not write, where the flush of its
// filesystem at the end would not.
func (w *Writer) FlushKept(e Entry) error {
	if !w.tree.flusher.NeedsEach(e.Dir.fs) {
		return nil
	}
	return w.with(e, func(ref fsx.Ref) error { return flush.Named(ref, e.Dir.fs, w.tree.disk) })
}

// FlushAll makes all that has been done so far durable, names and unchanged
// files included. It is called while no Writer is at work.
func (t *Tree) FlushAll() { t.flusher.Volumes(&t.volumes, t.places.Root.Path) }

// FlushAbove adds to FlushAll a directory that is still held, and those above it.
func (t *Tree) FlushAbove(d *Dir) {
	for ; t.flusher.On && d != nil && !d.flushed && !t.log.Stopped(); d = d.parent {
		if d.flushed = true; t.flusher.NeedsEach(d.fs) {
			t.flusher.Check(d.Spell(""), d.With(flush.Directory))
		}
	}
}
