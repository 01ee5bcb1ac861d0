package fsx

import (
	"math"

	"golang.org/x/sys/unix"
)

// Extent is a stretch of a file that is not a hole.
type Extent = struct{ Offset, Length int64 }

// DataExtents returns the parts of a file's first size bytes that are not holes,
// widened to multiples of align. In doubt, all of it is data.
func DataExtents[E ~Extent](fd int, size int64, align int) (extents []E) {
	block := int64(max(align, 1))
	for end := int64(0); end < size; {
		start, err := unix.Seek(fd, end, unix.SEEK_DATA)
		if err == unix.ENXIO || err == nil && start >= size {
			break
		}
		hole, holeErr := unix.Seek(fd, start, unix.SEEK_HOLE)
		if err != nil || holeErr != nil || start < end || hole <= start {
			return []E{E(Extent{Length: size})}
		}
		start, end = start/block*block, min((hole+block-1)/block*block, size)
		extents = append(extents, E(Extent{Offset: start, Length: end - start}))
	}
	return extents
}

// NextData returns the first offset, from the given one on, that is not in a hole. In doubt, that is the given one.
func NextData(fd int, offset int64) int64 {
	switch next, err := unix.Seek(fd, offset, unix.SEEK_DATA); {
	case err == unix.ENXIO:
		return math.MaxInt64
	case err != nil || next < offset:
		return offset
	default:
		return next
	}
}

// Clone makes an empty file a reflink of another.
func Clone(to, from int) error { return Retry(func() error { return unix.IoctlFileClone(to, from) }) }
