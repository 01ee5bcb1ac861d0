package dest

import (
	"context"
	"sync"

	"ringsync/internal/core/dest/flush"
	"ringsync/internal/model/event"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// This file hands files and staged directories to the committer.

// MustWait reports whether a sealed file has to go through Commit before Publish. One in a staged
// directory is flushed with that, by its name, unless it is to have other names too.
func (f *File) MustWait(hasOtherNames bool) bool {
	d := f.dir
	if !d.tree.flusher.Covers(d.fs) {
		return false
	}
	f.rides = f.way == inStagedDir && !hasOtherNames && !d.tree.cfg.ReadBack && !d.tree.cfg.Delay && d.fs.CanGoWhole()
	return !f.rides
}

// Commit gives the file away, and waits if the committer has too many. then runs on another goroutine, with
// its Writer, once the file is on the disk and, if it is to be read back, has shown the hash. It runs even after a stop.
func (f *File) Commit(sum plan.Hash, then func(*Writer, error)) {
	committer := f.dir.tree.committer
	f.uncount()
	committer.Add(flush.Item{
		Waiter: &waitingFile{file: f, sum: sum, then: then}, Volume: f.dir.fs, Files: 1, Bytes: f.size,
		Alone: f.holds > 0, // an earlier run's write may have failed
	})
	committer.MakeRoom()
}

// AwaitCommits returns once all that has been handed over has its name, or has failed.
func (t *Tree) AwaitCommits() { t.committer.Drain() }

// HoldsBack reports that a worker is waiting for the destination's device.
func (t *Tree) HoldsBack() bool { return t.committer.HoldsBack() }

type waitingFile struct {
	file *File
	sum  plan.Hash
	then func(*Writer, error)
	err  error
}

func (w *waitingFile) StartWriting() { fsx.StartWriting(w.file.staged.FD) }

func (w *waitingFile) FlushFile(int) {
	f, d := w.file, w.file.dir
	if f.staged.Temp.Name == "" && f.way != inPlace {
		w.err = d.change(func() error { return d.tree.stager.ReadyToFlush(&f.staged, f.dirFD) })
	}
	if w.err == nil {
		w.err = d.tree.log.Step(event.FlushContent, "fsync", func() error { return flush.Content(f.staged.FD) })
	}
	f.spoiled = w.err != nil
}

func (w *waitingFile) TakeName() {
	f, t := w.file, w.file.dir.tree
	writer := t.idle.take(t)
	defer t.idle.put(writer)
	if f.writer = writer; w.err == nil && t.cfg.ReadBack {
		w.err = f.readBack(w.sum)
	}
	w.then(writer, w.err)
}

func (f *File) readBack(sum plan.Hash) error {
	log := f.dir.tree.log
	defer log.Meter().Enter(event.ReadingBack)()
	defer log.Meter().Take(f.size, func() string { return f.dir.PathOf(f.name) }).Drop()
	ctx := log.Context()
	if f.size < resumeFrom { // a stop would throw it away
		ctx = context.WithoutCancel(ctx)
	}
	got, _, err := f.writer.hasher.File(ctx, f.staged.FD, true)
	if err == nil && got != sum {
		return problem.ReadBackWrong
	}
	return err
}

// waitingDir is a staged directory whose files are complete and closed.
type waitingDir struct {
	dir    *Dir
	staged *stagedDir
	errs   []error // for each of its riders
	sync   func() error
}

// commit holds the directory, since it and its parent must get their times after the rename.
func (d *Dir) commit(s *stagedDir) {
	d.Hold()
	w := &waitingDir{dir: d, staged: s, errs: make([]error, len(s.riders)), sync: sync.OnceValue(d.fs.Sync)}
	d.tree.committer.Add(flush.Item{Waiter: w, Volume: d.fs, Files: len(s.riders), Bytes: s.bytes})
}

func (w *waitingDir) StartWriting() {
	for _, name := range w.staged.riders {
		if fd, _, err := fsx.OpenContent(w.dir.fd, name, false); err == nil {
			fsx.StartWriting(fd)
			fsx.Close(fd)
		}
	}
}

func (w *waitingDir) FlushFile(i int) {
	d := w.dir
	w.errs[i] = d.tree.log.Step(event.FlushContent, "fsync", func() error {
		err := flush.Named(fsx.At(d.fd, w.staged.riders[i]), d.fs, d.tree.disk)
		if flush.CouldNotOpen(err) { // its mode may forbid that
			return w.sync()
		}
		return err
	})
}

// TakeName gives up the whole directory after an error. A closed file may have left the cache, and its error with it.
func (w *waitingDir) TakeName() {
	d, s := w.dir, w.staged
	s.spoiled = s.spoiled || d.fs.HasFailed()
	for i, err := range w.errs {
		if err != nil {
			s.spoiled = true
			d.Fail("write", s.riders[i], err)
		}
	}
	d.publish(s)
	d.Release()
}

// idleWriters keeps the Writers of the committer's goroutines, for their buffers.
type idleWriters struct {
	mu   sync.Mutex
	list []*Writer
}

func (l *idleWriters) take(t *Tree) (w *Writer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := len(l.list) - 1
	if last < 0 {
		return t.NewWriter()
	}
	w, l.list = l.list[last], l.list[:last]
	return w
}

func (l *idleWriters) put(w *Writer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.list = append(l.list, w)
}
