package dest

import (
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/event"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

const (
	maxBatchFiles = 1024
	maxBatchBytes = 256 << 20
)

// batch is the complete files that wait for one flush. None takes its name
// before it is on the disk, so a power cut leaves the old file or the new.
type batch struct {
	files []*File
	room  int64 // for more bytes
	made  int   // counts the writer's files, to tell which was opened first
}

// Defer adds a sealed file to the writer's batch, and reports whether it did. If so,
// Flush and then Confirm must come before Publish. full says that it is time for those.
func (w *Writer) Defer(f *File, bytes int64) (deferred, full bool) {
	b, cfg := &w.batch, &w.tree.cfg
	if !cfg.Flush || cfg.DryRun {
		return false, false
	}
	writers := w.tree.writers.Load()
	if len(b.files) == 0 {
		// Until a batch is published, the files that it replaces take up room too.
		b.room = maxBatchBytes
		if free, _, ok := fsx.Space(f.staged.fd); ok {
			b.room = min(b.room, free/(4*writers))
		}
	}
	const blockAllowance = 32 << 10
	b.files, b.room = append(b.files, f), b.room-bytes-blockAllowance
	f.batched = true
	inAll, limit := w.tree.batched.Add(1), int64(cfg.BatchFiles)
	return true, int64(len(b.files)) >= min(maxBatchFiles, limit/writers) || inAll >= limit || b.room <= 0
}

// Flush flushes each filesystem of the batch once, where that is enough. If it
// fails, each file gets an fsync of its own, to learn which one failed.
func (w *Writer) Flush() {
	log, files := w.tree.log, w.batch.files
	w.batch.files = nil
	defer log.Meter().Enter(event.Flushing)()
	oldest := map[*filesystem]*File{} // syncfs reports errors since its descriptor was opened
	for _, f := range files {
		if other := oldest[f.dir.fs]; f.dir.fs.flushesAsWhole() && (other == nil || f.serial < other.serial) {
			oldest[f.dir.fs] = f
		}
	}
	flushed := map[*filesystem]bool{}
	for fs, f := range oldest {
		flushed[fs] = len(files) > 1 && !log.Stopped() && fsx.Syncfs(f.staged.fd) == nil
	}
	for _, f := range files {
		f.flushed = flushed[f.dir.fs]
	}
}

// Confirm makes sure that a file of the batch is on the disk and, if it is to be
// read back, that it has the hash.
func (f *File) Confirm(sum plan.Hash) error {
	t := f.dir.tree
	if !f.flushed {
		leave := t.log.Meter().Enter(event.Flushing)
		err := fsx.Fsync(f.staged.fd)
		if leave(); err != nil {
			return os.NewSyscallError("fsync", err)
		}
	}
	if !t.cfg.ReadBack {
		return nil
	}
	defer t.log.Meter().Enter(event.Verifying)()
	got, _, err := f.writer.hasher.File(t.log.Context(), f.staged.fd, true)
	if err == nil && got != sum {
		return problem.ReadBackWrong
	}
	return err
}

// FlushKept flushes a file that this run did not write, where the flush of its
// filesystem at the end would not.
func (w *Writer) FlushKept(e Entry) error {
	if cfg := &w.tree.cfg; !cfg.Flush || cfg.DryRun || e.Dir.fs.flushesAsWhole() {
		return nil
	}
	return w.with(e, func(ref fsx.Ref) error {
		fd, err := -1, error(unix.EINVAL)
		if e.Dir.fs.kind.IsSMB() { // which ignores an fsync of a file that is open for reading
			fd, err = fsx.Open(ref.FD, ref.Name, unix.O_WRONLY|unix.O_NONBLOCK, 0, false)
		}
		if err != nil {
			fd, _, err = fsx.OpenContent(ref.FD, ref.Name, false)
		}
		if err != nil {
			return err
		}
		defer fsx.Close(fd)
		return fsx.Fsync(fd)
	})
}

func flushDirectory(fd int) error {
	if err := fsx.Fsync(fd); err != unix.EINVAL { // which means that there is nothing to flush
		return os.NewSyscallError("fsync", err)
	}
	return nil
}

// flushDirectoryAt is for a directory that is not open for reading, and may not allow that.
func flushDirectoryAt(dir int) error {
	fd, err := fsx.Open(dir, ".", unix.O_RDONLY, 0, false)
	if err != nil {
		return nil
	}
	defer fsx.Close(fd)
	return flushDirectory(fd)
}

// FlushAll makes all that has been done so far durable, names and unchanged
// files included. It is called while no Writer is at work.
func (t *Tree) FlushAll() {
	if !t.cfg.Flush || t.cfg.DryRun {
		return
	}
	defer t.log.Meter().Enter(event.Flushing)()
	for _, fs := range t.filesystems.byDevice {
		if t.log.Stopped() {
			return
		}
		if err := fsx.Syncfs(fs.flushFD); err != nil {
			t.log.Stop(problem.Because(problem.FlushFailed, problem.Entry("flush", t.places.Root.Path, err)))
		}
	}
}

// FlushAbove adds to FlushAll a directory that is still held, and those above it.
func (t *Tree) FlushAbove(d *Dir) {
	for ; t.cfg.Flush && !t.cfg.DryRun && d != nil && !d.flushed && !t.log.Stopped(); d = d.parent {
		d.flushed = true
		if d.fs.flushesAsWhole() {
			continue
		}
		if err := d.With(flushDirectory); err != nil {
			t.log.Stop(problem.Because(problem.FlushFailed, problem.Entry("flush", d.Spell(""), err)))
		}
	}
}
