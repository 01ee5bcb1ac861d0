package verify

import (
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/walk"
)

// compareDirectories checks a directory's own metadata, and names what only the copy holds.
func (c *comparer) compareDirectories(dir *walk.Dir, copyFD int) {
	e := entries{path: dir.Path, src: fsx.At(dir.FD, "."), dst: fsx.At(copyFD, "."), srcStat: dir.Stat}
	var err error
	if e.dstStat, err = e.dst.Stat(); err != nil {
		c.fail("stat", c.pair.Dst(dir.Path), err)
		return
	}
	if detail := c.compareMetadata(&e); detail != "" {
		c.differs(dir.Path, detail)
	}
	if dir.Coverage != walk.Whole {
		return
	}

	fd, err := fsx.Open(copyFD, ".", unix.O_RDONLY|unix.O_DIRECTORY, 0, false)
	if err == nil {
		defer fsx.Close(fd)
		err = fsx.ReadDir(fd, make([]byte, fsx.DirBufferSize), func(entry fsx.Dirent) {
			if dir.Has(entry.Name) || fsx.IsLostAndFound(fd, entry.Name) {
				return
			}
			if path := fsx.Join(dir.Path, entry.Name); c.opts.Select.Filter == nil || !c.opts.Select.Filter.Excludes(path, entry.IsDir(fd, false)) {
				c.add(Finding{Kind: Extra, Path: path})
			}
		})
	}
	if err != nil {
		c.fail("list", c.pair.Dst(dir.Path), err)
	}
}

// linkTable checks that names share an inode in the copy exactly if they do
// in the source. Links to files outside either tree do not matter.
type linkTable struct {
	mu               sync.Mutex
	copyOf, sourceOf map[fsx.ID]fsx.ID
}

func (t *linkTable) agree(src, dst *unix.Stat_t) bool {
	if fsx.IsDir(src) || src.Nlink == 1 && dst.Nlink == 1 {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.copyOf == nil {
		t.copyOf, t.sourceOf = map[fsx.ID]fsx.ID{}, map[fsx.ID]fsx.ID{}
	}
	consistent := func(table map[fsx.ID]fsx.ID, from, to *unix.Stat_t) bool {
		earlier, seen := table[fsx.IDOf(from)]
		if !seen && from.Nlink > 1 {
			table[fsx.IDOf(from)] = fsx.IDOf(to)
		}
		return !seen || earlier == fsx.IDOf(to)
	}
	forward, backward := consistent(t.copyOf, src, dst), consistent(t.sourceOf, dst, src)
	return forward && backward
}
