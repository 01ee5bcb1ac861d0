package mirror

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/progress"
)

var errMismatch = errors.New("the copy read back wrong twice; the destination may be failing")

// batch is the complete files that wait for one flush. None takes its name
// before it is on the disk, so a power cut leaves the old file or the new.
type batch struct {
	files  []*fileCopy
	room   int64 // for more bytes
	staged int   // counts the worker's files, to tell which was opened first
}

func (w *worker) addToBatch(c *fileCopy) {
	b := &w.batch
	if len(b.files) == 0 {
		// Until a batch is published, the files that it replaces take up room too.
		b.room = maxBatchBytes
		if free, _, ok := fsx.Space(c.out.fd); ok {
			b.room = min(b.room, free/int64(4*w.budget.workers))
		}
	}
	const blockAllowance = 32 << 10
	b.files, b.room = append(b.files, c), b.room-c.result.Bytes-blockAllowance
	if len(b.files) >= w.budget.batchFiles || b.room <= 0 {
		w.flushBatch()
	}
}

func (w *worker) flushBatch() {
	files := w.batch.files
	w.batch.files = nil
	flushed := w.flushTogether(files)
	for _, c := range files {
		var err error
		if !flushed[c.dir.fs] && !w.stopped() {
			leave := w.opts.Meter.Enter(progress.Flushing)
			err = os.NewSyscallError("fsync", fsx.Fsync(c.out.fd))
			leave()
		}
		if err == nil && w.opts.Verify {
			err = w.readBack(c)
		}
		if err == nil && !w.stopped() {
			w.publishCopy(c)
			continue
		}
		c.drop()
		switch c.mismatches++; {
		case w.stopped():
			w.end(c.task)
		case errors.Is(err, errMismatch) && c.mismatches == 1:
			w.retry(c.task)
		default:
			w.failDest(c.task, "verify", err)
		}
	}
}

// flushTogether flushes each filesystem once, and returns those for which that
// was enough. On the rest each file needs its own fsync: to learn which one
// failed, or because syncfs need not reach a FUSE or network server's disk.
func (w *worker) flushTogether(files []*fileCopy) map[*filesystem]bool {
	defer w.opts.Meter.Enter(progress.Flushing)()
	oldest := map[*filesystem]*fileCopy{} // syncfs reports errors since its descriptor was opened
	for _, c := range files {
		if other := oldest[c.dir.fs]; c.dir.fs.flushesAsWhole() && (other == nil || c.serial < other.serial) {
			oldest[c.dir.fs] = c
		}
	}
	flushed := map[*filesystem]bool{}
	for fs, c := range oldest {
		flushed[fs] = len(files) > 1 && !w.stopped() && fsx.Syncfs(c.out.fd) == nil
	}
	return flushed
}

func (fs *filesystem) flushesAsWhole() bool {
	return fs.kind.IsNative() || fs.fatLike && !fs.kind.IsFUSE() || fs.kind == unix.OVERLAYFS_SUPER_MAGIC
}

func (w *worker) readBack(c *fileCopy) error {
	defer w.opts.Meter.Enter(progress.Verifying)()
	sum, _, err := w.hasher.File(w.ctx, c.out.fd, true)
	if err == nil && sum != c.sum {
		return errMismatch
	}
	return err
}

// flushKept flushes a file that this run did not write, where the flush of its
// filesystem at the end would not.
func (w *worker) flushKept(t *task, d *directory, at fsx.Ref) error {
	if !w.opts.Fsync || w.opts.DryRun || !fsx.IsRegular(&t.stat) || !d.fs.kind.IsFUSE() {
		return nil
	}
	fd, _, err := fsx.OpenContent(at.FD, at.Name, false)
	if err != nil {
		return err
	}
	defer fsx.Close(fd)
	return fsx.Fsync(fd)
}

func flushDirectory(fd int) error {
	if err := fsx.Fsync(fd); err != unix.EINVAL { // which means that there is nothing to flush
		return os.NewSyscallError("fsync", err)
	}
	return nil
}

// flushFilesystems makes all that has been done so far durable, names and
// unchanged files included. It is called while no other worker runs.
func (w *worker) flushFilesystems() {
	if !w.opts.Fsync || w.opts.DryRun {
		return
	}
	defer w.opts.Meter.Enter(progress.Flushing)()
	for _, fs := range w.filesystems.byDevice {
		if w.stopped() {
			return
		}
		if err := fsx.Syncfs(fs.flushFD); err != nil {
			w.stop(fmt.Errorf("%w; the copy may not have reached the disk", fsx.PathError("flush", w.pair.DstDir, err)))
		}
	}
	for _, doomed := range w.postponed.extras {
		w.flushAbove(doomed.dir)
	}
}

// flushAbove flushes the FUSE directories that a deletion to come holds back.
func (w *worker) flushAbove(d *directory) {
	for ; d != nil && !d.flushed && !w.stopped(); d = d.parent {
		if d.flushed = true; d.fs.kind.IsFUSE() {
			if err := d.with(flushDirectory); err != nil {
				w.stop(fsx.PathError("flush", w.pair.Dst(d.path()), err))
			}
		}
	}
}
