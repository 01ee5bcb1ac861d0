// Package flush puts what has been written on the device. It has one rule: a name changes
// only after a flush that began once its content was written. The [Committer] keeps it.
//
// There are two ways to flush. An fsync of each file waits for nobody else's data, and one
// syncfs is far cheaper for many. A volume starts with the first, and may go over to the second.
package flush

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/disk"
	"ringsync/internal/core/dest/volume"
	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// Few is the most files that are flushed one by one, where a syncfs would do.
const Few = 256

// Flusher does a run's flushing, from any goroutine.
type Flusher struct {
	// On is false for a run that promises nothing about a power cut.
	On bool
	// Everything includes what the run did not write, and filesystems in memory.
	Everything bool
	Log        *event.Log
	// Root is for messages.
	Root string
	// Helpers returns how many goroutines may flush at once.
	Helpers func() int
}

// Covers reports whether the run flushes what it does on a volume.
func (f *Flusher) Covers(v *volume.Volume) bool {
	return f.On && (f.Everything || !v.Kind.IsMemory())
}

// Directory flushes an open directory, whether or not the run flushes.
func Directory(fd int) error {
	// The first means that there is nothing to flush, and the second a drop box, which cannot be opened for it.
	if err := fsx.Fsync(fd); err != unix.EINVAL && err != unix.EBADF {
		return os.NewSyscallError("fsync", err)
	}
	return nil
}

// Content flushes an open file. If that fails, it drops the cache, which would hide the damage from the next run.
func Content(fd int) error {
	err := fsx.Fsync(fd)
	if err == nil || err == unix.EINVAL || err == unix.EOPNOTSUPP || err == unix.ENOSYS { // the filesystem has no such thing
		return nil
	}
	fsx.ForgetPages(fd)
	return os.NewSyscallError("fsync", err)
}

// Named flushes a file that is not open.
func Named(at fsx.Ref, v *volume.Volume, on disk.Disk) error {
	fd, err := -1, error(unix.EINVAL)
	if v.Kind.IsSMB() { // which ignores an fsync of a file that is open for reading
		fd, err = on.OpenToWrite(at, unix.O_WRONLY|unix.O_NONBLOCK, 0)
	}
	if err != nil {
		fd, _, err = fsx.OpenContent(at.FD, at.Name, false)
	}
	if err != nil {
		return err
	}
	defer fsx.Close(fd)
	return Content(fd)
}

// CouldNotOpen tells the errors of Named that come before the flush.
func CouldNotOpen(err error) bool {
	_, isFlush := errors.AsType[*os.SyscallError](err)
	return err != nil && !isFlush
}

// NewNames flushes a directory that has been given an entry, if it can be opened for reading.
func (f *Flusher) NewNames(dir int) error {
	if !f.On {
		return nil
	}
	fd, err := fsx.Open(dir, ".", unix.O_RDONLY, 0, false)
	if err != nil {
		return nil
	}
	defer fsx.Close(fd)
	return Directory(fd)
}

// Check stops the run if the flush of a path has failed.
func (f *Flusher) Check(path string, err error) {
	if err != nil {
		f.Log.Stop(problem.Because(problem.FlushFailed, problem.Entry("flush", path, err)))
	}
}
