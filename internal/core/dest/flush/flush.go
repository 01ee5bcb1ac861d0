// Package flush puts what has been written on the device. It knows descriptors and
// volumes, and nothing of names: whoever holds a [Ticket] publishes the file after Confirm.
package flush

import (
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/disk"
	"ringsync/internal/core/dest/volume"
	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// Flusher does a run's flushing, from any goroutine.
type Flusher struct {
	// On is false for a run that promises nothing about a power cut.
	On bool
	// MaxWaiting is the most files that all batches together hold open.
	MaxWaiting int64
	Log        *event.Log

	batches atomic.Int64 // that are open
	waiting atomic.Int64
}

// Directory flushes an open directory, whether or not the run flushes all.
func Directory(fd int) error {
	if err := fsx.Fsync(fd); err != unix.EINVAL { // which means that there is nothing to flush
		return os.NewSyscallError("fsync", err)
	}
	return nil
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

// NeedsEach reports that the files and directories of a volume must be flushed one by one.
func (f *Flusher) NeedsEach(v *volume.Volume) bool { return f.On && !v.FlushesAsWhole() }

// Volumes flushes each as a whole, and stops the run if that fails.
func (f *Flusher) Volumes(set *volume.Set, root string) {
	if !f.On {
		return
	}
	defer f.Log.Meter().Enter(event.Flushing)()
	for v := range set.All() {
		if !f.Log.Stopped() {
			f.Check(root, fsx.Syncfs(v.FlushFD))
		}
	}
}

// Check stops the run if the flush of a path has failed.
func (f *Flusher) Check(path string, err error) {
	if err != nil {
		f.Log.Stop(problem.Because(problem.FlushFailed, problem.Entry("flush", path, err)))
	}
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
	return fsx.Fsync(fd)
}
