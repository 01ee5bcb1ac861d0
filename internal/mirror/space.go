package mirror

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/fsx"
)

// largeFile is the size from which making room beforehand is worth its calls.
const largeFile = 1 << 20

// dataRanges returns the parts of a file that are not holes, widened to
// multiples of align. In doubt, all of it is data.
func dataRanges(fd int, st *unix.Stat_t, align int, trustHoles bool) []engine.Range {
	if st.Size == 0 {
		return nil
	}
	whole := []engine.Range{{Length: st.Size}}
	if st.Blocks*512 >= st.Size && st.Size < largeFile || !trustHoles {
		return whole
	}
	// More blocks than bytes is no proof of density: they may lie past the end.
	block := int64(max(align, 1))
	var ranges []engine.Range
	for end := int64(0); end < st.Size; {
		start, err := unix.Seek(fd, end, unix.SEEK_DATA)
		if err == unix.ENXIO || err == nil && start >= st.Size {
			break
		}
		hole, holeErr := unix.Seek(fd, start, unix.SEEK_HOLE)
		if err != nil || holeErr != nil || start < end || hole <= start {
			return whole
		}
		start, end = start/block*block, min((hole+block-1)/block*block, st.Size)
		ranges = append(ranges, engine.Range{Offset: start, Length: end - start})
	}
	return ranges
}

// withoutZeros leaves out the blocks that hold only zeros. Where it cannot
// read, it leaves the range for the engine to fail on.
func (w *worker) withoutZeros(fd int, ranges []engine.Range) (data []engine.Range) {
	const block = 4 << 10
	if len(ranges) == 1 && ranges[0].Length < block {
		return ranges
	}
	if w.scanBuffer == nil {
		w.scanBuffer = make([]byte, 64*block)
	}
	keep := func(offset, length int64) {
		if last := len(data) - 1; last >= 0 && data[last].Offset+data[last].Length == offset {
			data[last].Length += length
		} else {
			data = append(data, engine.Range{Offset: offset, Length: length})
		}
	}
	var zeros [block]byte
	for _, r := range ranges {
		for at, end := r.Offset, r.Offset+r.Length; at < end; {
			n, err := unix.Pread(fd, w.scanBuffer[:min(end-at, int64(len(w.scanBuffer)))], at)
			if err != nil || n == 0 || w.stopped() {
				keep(at, end-at)
				break
			}
			for piece := range slices.Chunk(w.scanBuffer[:n], block) {
				if !bytes.Equal(piece, zeros[:len(piece)]) {
					keep(at, int64(len(piece)))
				}
				at += int64(len(piece))
			}
		}
	}
	return data
}

// tooLargeError is a file that does not fit where smaller ones still may.
type tooLargeError struct{ needed, free, total int64 }

func (e tooLargeError) Error() string {
	return fmt.Sprintf("no space left on device: it needs %d bytes and %d are free", e.needed, e.free)
}

func (tooLargeError) Is(target error) bool { return target == unix.ENOSPC }

// meansFull tells a full destination from a file that is too large for it: an
// ordinary file does not fit, and either little is left or it is not the first.
func (w *worker) meansFull(err error) bool {
	var misfit tooLargeError
	if !errors.As(err, &misfit) || misfit.needed > min(misfit.total/2, 1<<30) {
		return false
	}
	return w.misfits.Add(1) > 1 || misfit.free < largeFile
}

// reserve fails a large file that cannot fit before any of it is copied, and
// lets the filesystem lay it out in one piece.
func (c *fileCopy) reserve(ranges []engine.Range, dense bool) error {
	var needed int64
	for _, r := range ranges {
		needed += r.Length
	}
	if needed >= largeFile {
		if free, total, ok := fsx.Space(c.out.fd); ok && needed > free {
			return tooLargeError{needed, free, total}
		}
	}
	// Preallocation turns btrfs's compression off, and costs tmpfs a second pass.
	kind := c.dir.fs.kind
	if !dense || kind != unix.EXT4_SUPER_MAGIC && kind != unix.XFS_SUPER_MAGIC {
		return nil
	}
	// With the size set ahead of buffered data, a power cut could leave a file
	// of zeros that looks current. Direct writes are on the disk before the
	// file has a name, and run in parallel only inside its size.
	mode := uint32(unix.FALLOC_FL_KEEP_SIZE)
	if flags, _ := unix.FcntlInt(uintptr(c.out.fd), unix.F_GETFL, 0); flags&unix.O_DIRECT != 0 {
		mode = 0
	}
	err := fsx.Retry(func() error { return unix.Fallocate(c.out.fd, mode, 0, c.size) })
	if err == unix.EOPNOTSUPP {
		return nil
	}
	return os.NewSyscallError("fallocate", err)
}
