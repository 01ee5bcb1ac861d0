package fsx

import (
	"math"
	"unsafe"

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

// HasTrueHoles reports a file whose holes are sure to read as zeros, since the kernel finds and reads
// them by one map. FUSE, a file server and ZFS answer the two questions apart, and have been known to disagree.
func HasTrueHoles(fd int) bool {
	kind := FilesystemOf(fd)
	return kind.IsNative() || kind == unix.OVERLAYFS_SUPER_MAGIC && hasExtentMap(fd)
}

// hasExtentMap sees through an overlay, which passes FIEMAP on to the layer that has the file. FUSE, NFS and ZFS lack it.
func hasExtentMap(fd int) bool {
	const fiemap = 0xc020660b
	query := struct {
		start, length          uint64
		flags, mapped, room, _ uint32
	}{length: 1}
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), fiemap, uintptr(unsafe.Pointer(&query)))
	return errno == 0
}

// Clone makes an empty file a reflink of another.
func Clone(to, from int) error { return Retry(func() error { return unix.IoctlFileClone(to, from) }) }
