package record

import (
	"context"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// Baton is what one try of a run hands to the next, when the link to the user is lost between them.
// It is a file beside the destination's record, which the try that is under way keeps locked.
// Only the run that wrote it reads it. A nil Baton holds nothing.
type Baton struct {
	file *os.File
	run  uint64
}

type storedBaton struct {
	Run  uint64 `cbor:"run"`
	Note []byte `cbor:"note"`
}

const (
	batonHeading = "ringsync baton 1\n"
	largestBaton = 16 << 20
	// wantedByte is marked by a try that waits for the one before it.
	wantedByte = 1 << 62
)

// TakeBaton waits until the run's earlier try has ended, and returns the note that this has left.
// The Baton is nil if there is no place for one, or if another run has it.
func TakeBaton(ctx context.Context, dest string, run uint64, isInTrees func(realPath string) bool) (b *Baton, note []byte) {
	const pause = 20 * time.Millisecond
	path := nameIn(madeDir(isInTrees), dest, ".baton")
	fd, err := fsx.Open(unix.AT_FDCWD, path, unix.O_RDWR|unix.O_CREAT, 0o600, false)
	if err != nil {
		return nil, nil
	}
	b = &Baton{os.NewFile(uintptr(fd), path), run}
	for unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) == unix.EWOULDBLOCK {
		// A note that is being written reads as no run's, so a second look decides.
		if b.read().Run != run {
			time.Sleep(pause)
		}
		if b.read().Run != run || ctx.Err() != nil {
			b.Drop()
			return nil, nil
		}
		fsx.MarkByte(fd, wantedByte)
		time.Sleep(pause)
	}
	fsx.UnmarkByte(fd, wantedByte)
	if stored := b.read(); stored.Run == run {
		note = stored.Note
	}
	b.Write(note)
	return b, note
}

func (b *Baton) read() storedBaton {
	data, _ := io.ReadAll(io.NewSectionReader(b.file, 0, largestBaton))
	return unframe[storedBaton](batonHeading, data)
}

// Write replaces the note.
func (b *Baton) Write(note []byte) {
	if b != nil {
		_, _ = b.file.WriteAt(frame(batonHeading, &storedBaton{b.run, note}), 0)
	}
}

// IsWanted reports that the next try has come, so the link of this one is dead.
func (b *Baton) IsWanted() bool { return b != nil && fsx.IsByteMarked(int(b.file.Fd()), wantedByte) }

// Drop lets the next try go on.
func (b *Baton) Drop() {
	if b != nil {
		_ = b.file.Close()
	}
}
