package record

import (
	"maps"

	"github.com/zeebo/xxh3"
)

// DiskMarks tells which disk is at each mount point inside a source, by the path from its root.
type DiskMarks map[string]uint64

// Strangers returns the paths of the disks that are not known to be those whose copies the destination holds.
func (marks DiskMarks) Strangers(dest string, isInTrees func(realPath string) bool) (paths []string) {
	if len(marks) == 0 {
		return nil
	}
	known := readHistory(existingFiles(dest, isInTrees)).Disks
	for path, mark := range marks {
		if known[xxh3.HashString(path)] != mark {
			paths = append(paths, path)
		}
	}
	return paths
}

// NoteDisks stores whose copies the destination holds. Only a run that has deleted leaves nothing of an earlier disk.
func (m *Memory) NoteDisks(marks DiskMarks, hasDeleted bool) {
	if len(marks) == 0 {
		return
	}
	m.files.update(func(h *history) {
		now := map[uint64]uint64{}
		if len(h.Disks) < mostDisks {
			maps.Copy(now, h.Disks)
		}
		for path, mark := range marks {
			if key := xxh3.HashString(path); hasDeleted || now[key] == 0 {
				now[key] = mark
			}
		}
		h.Disks = now
	})
}
