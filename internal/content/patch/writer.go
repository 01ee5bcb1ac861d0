// Package patch reads and writes files that have part of their content already:
// a partial file, a reflink of an old copy, or a file that is updated in place.
package patch

import (
	"bytes"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// block is the unit in which bytes are compared, and left alone if they are right.
const block = 4 << 10

// Writer gives an open file its content from start to end. Nothing that the file
// holds is trusted: it stays only where it has been read and found equal.
type Writer struct {
	file    fsx.File
	holds   int64 // bytes from before
	end     int64 // of what has been given
	length  int64 // of the file
	scratch []byte
	behind  *fsx.WriteBehind // nil unless the file will be flushed
	// Written and Kept count the bytes that have been given.
	Written, Kept int64
}

// Start readies the writer, which may have been used before, for a file of the given length.
func (w *Writer) Start(fd int, length int64) {
	*w = Writer{file: fsx.File(fd), holds: length, length: length, scratch: w.scratch}
}

// WriteBehind, after Start, sends the bytes on to the disk as they come.
func (w *Writer) WriteBehind() { w.behind = &fsx.WriteBehind{FD: int(w.file)} }

// Restart is Start for the same file, as it is now.
func (w *Writer) Restart() {
	*w = Writer{file: w.file, holds: w.length, length: w.length, scratch: w.scratch, behind: w.behind}
}

// WriteAt takes bytes at or after the end of the last. Any gap is a hole.
func (w *Writer) WriteAt(data []byte, offset int64) (int, error) {
	if err := w.makeHole(offset); err != nil {
		return 0, err
	}
	w.end = offset + int64(len(data))
	if err := w.writeDiffering(data, offset); err != nil {
		return 0, err
	}
	w.length = max(w.length, w.end)
	return len(data), nil
}

func (w *Writer) writeDiffering(data []byte, offset int64) error {
	var there []byte
	if overlap := min(w.holds-offset, int64(len(data))); overlap > 0 {
		w.scratch = slices.Grow(w.scratch[:0], int(overlap))
		n, _ := w.file.ReadAt(w.scratch[:overlap], offset) // what cannot be read is written
		there = w.scratch[:n]
	}
	differsFrom := 0
	for at := 0; at < len(there); {
		next := min(at+block-int((offset+int64(at))%block), len(there))
		if bytes.Equal(data[at:next], there[at:next]) {
			if err := w.write(data[differsFrom:at], offset+int64(differsFrom)); err != nil {
				return err
			}
			w.Kept, differsFrom = w.Kept+int64(next-at), next
		}
		at = next
	}
	return w.write(data[differsFrom:], offset+int64(differsFrom))
}

func (w *Writer) write(data []byte, offset int64) error {
	n, err := w.file.WriteAt(data, offset)
	w.Written += int64(n)
	if err == nil && w.behind != nil {
		err = w.behind.Wrote(offset, int64(n))
	}
	return err
}

// makeHole clears what the file holds between the last write and an offset.
func (w *Writer) makeHole(upTo int64) error {
	from, to := w.end, min(upTo, w.holds)
	if from >= to || fsx.NextData(int(w.file), from) >= to {
		return nil
	}
	err := fsx.Retry(func() error {
		return unix.Fallocate(int(w.file), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, from, to-from)
	})
	if err != unix.EOPNOTSUPP && err != unix.ENOSYS {
		return os.NewSyscallError("fallocate", err)
	}
	kept, zeros := w.Kept, make([]byte, min(to-from, 256<<10))
	for err = nil; from < to && err == nil; from += int64(len(zeros)) {
		err = w.writeDiffering(zeros[:min(to-from, int64(len(zeros)))], from)
	}
	w.Kept = kept
	return err
}

// Finish makes the file end at size, with a hole after the last write.
func (w *Writer) Finish(size int64) error {
	if err := w.makeHole(size); err != nil || w.length == size {
		return err
	}
	w.length = size
	return w.file.Truncate(size)
}
