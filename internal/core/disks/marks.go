package disks

import (
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"ringsync/internal/core/record"
	"ringsync/internal/sys/fsx"
)

// MarksInside tells apart the disks that may take turns inside a tree, given by its real path.
// It leaves out the tmpfs mounts that the machine makes anew each time it starts.
func MarksInside(tree string) record.DiskMarks {
	mounts, marks := fsx.ReadMounts(), record.DiskMarks{}
	var listed map[string]claim
	for _, point := range disksOf(mounts, tree) {
		path, isInside := fsx.Within(tree, point)
		if !isInside || point == tree {
			continue
		}
		switch mounts.Holding(point).Type {
		case autofs:
			continue
		case "tmpfs":
			if listed == nil {
				listed = readFstab(mounts)
			}
			if listed[point] != 0 || slices.Contains([]string{"/tmp", "/var/tmp", "/dev", "/dev/shm"}, point) {
				continue
			}
		}
		var fs unix.Statfs_t
		_ = unix.Statfs(point, &fs) // the walk reports a disk that fails
		marks[path] = xxh3.HashString(fmt.Sprint(fs.Fsid, fsx.Path(point).Born()))
	}
	return marks
}
