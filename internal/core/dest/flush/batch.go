package flush

import (
	"os"

	"ringsync/internal/core/dest/volume"
	"ringsync/internal/model/event"
	"ringsync/internal/sys/fsx"
)

const (
	maxBatchFiles = 1024
	maxBatchBytes = 256 << 20
)

// Ticket follows one file through a flush: Opened, Add, Flush, Confirm, and in any case Release.
type Ticket struct {
	fd      int
	volume  *volume.Volume
	serial  int  // the order in which the batch's files were opened
	waiting bool // it counts in Flusher.waiting
	flushed bool // with the rest of its batch
}

// Batch is one goroutine's complete files that wait for one flush. None takes its name
// before it is on the disk, so a power cut leaves the old file or the new.
type Batch struct {
	flusher *Flusher
	files   []*Ticket
	room    int64 // for more bytes
	opened  int
}

// NewBatch returns one that the caller closes.
func (f *Flusher) NewBatch() Batch {
	f.batches.Add(1)
	return Batch{flusher: f}
}

// Close leaves its part of the limits to the others.
func (b *Batch) Close() { b.flusher.batches.Add(-1) }

// Opened comes when a file is made.
func (b *Batch) Opened(t *Ticket) {
	b.opened++
	t.serial = b.opened
}

// Add takes a complete file, which stays open until Release. full says that it is time for Flush.
func (b *Batch) Add(t *Ticket, fd int, v *volume.Volume, bytes int64) (full bool) {
	f := b.flusher
	batches := f.batches.Load()
	if len(b.files) == 0 {
		// Until a batch is published, the files that it replaces take up room too.
		b.room = maxBatchBytes
		if free, _, ok := fsx.Space(fd); ok {
			b.room = min(b.room, free/(4*batches))
		}
	}
	const blockAllowance = 32 << 10
	t.fd, t.volume, t.waiting = fd, v, true
	b.files, b.room = append(b.files, t), b.room-bytes-blockAllowance
	inAll := f.waiting.Add(1)
	return int64(len(b.files)) >= min(maxBatchFiles, f.MaxWaiting/batches) || inAll >= f.MaxWaiting || b.room <= 0
}

// Flush flushes each volume of the batch once, where that is enough. If it
// fails, each file gets an fsync of its own, to learn which one failed.
func (b *Batch) Flush() {
	log, files := b.flusher.Log, b.files
	b.files = nil
	defer log.Meter().Enter(event.Flushing)()
	oldest := map[*volume.Volume]*Ticket{} // syncfs reports errors since its descriptor was opened
	for _, t := range files {
		if other := oldest[t.volume]; t.volume.FlushesAsWhole() && (other == nil || t.serial < other.serial) {
			oldest[t.volume] = t
		}
	}
	flushed := map[*volume.Volume]bool{}
	for v, t := range oldest {
		flushed[v] = len(files) > 1 && !log.Stopped() && fsx.Syncfs(t.fd) == nil
	}
	for _, t := range files {
		t.flushed = flushed[t.volume]
	}
}

// Confirm returns once the file is on the disk.
func (f *Flusher) Confirm(t *Ticket) error {
	if t.flushed {
		return nil
	}
	defer f.Log.Meter().Enter(event.Flushing)()
	return os.NewSyscallError("fsync", fsx.Fsync(t.fd))
}

// Release comes when the file is closed.
func (f *Flusher) Release(t *Ticket) {
	if t.waiting {
		f.waiting.Add(-1)
	}
}
