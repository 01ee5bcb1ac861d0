package fsx

import "golang.org/x/sys/unix"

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
