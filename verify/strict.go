package verify

import (
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/walk"
)

// compareDirectories checks a directory's own metadata, and names what only the copy holds.
func (c *comparer) compareDirectories(dir *walk.Dir, copied copyDir, copyStat unix.Stat_t) {
	e := entries{dir: dir.Path, src: fsx.At(dir.FD, "."), dst: fsx.At(copied.fd, "."), srcStat: dir.Stat, dstStat: copyStat}
	e.statOnly = dir.Coverage == walk.MountPoint
	if detail := c.compareMetadata(&e); detail != "" {
		c.differs(dir.Path, detail)
	}
	if dir.Coverage == walk.Whole && !copied.otherMount {
		c.findExtras(dir, copied.fd)
	}
}

func (c *comparer) findExtras(dir *walk.Dir, copyFD int) {
	var extraDirs []string // looked into once the listing is closed
	fd, err := fsx.Open(copyFD, ".", unix.O_RDONLY|unix.O_DIRECTORY, 0, false)
	if err == nil {
		err = c.list(fd, func(entry fsx.Dirent) {
			if dir.Has(entry.Name) || fsx.IsLostAndFound(fd, entry.Name) {
				return
			}
			switch path, isDir := fsx.Join(dir.Path, entry.Name), entry.IsDir(fd, false); {
			case dir.Filter != nil && dir.Filter.Excludes(path, isDir):
			case dir.Filter != nil && isDir:
				extraDirs = append(extraDirs, entry.Name)
			default:
				c.add(Finding{Kind: Extra, Path: path})
			}
		})
		fsx.Close(fd)
	}
	if err != nil {
		c.fail("list", c.pair.Dst(dir.Path), err)
	}
	for _, name := range extraDirs {
		path := fsx.Join(dir.Path, name)
		kept := c.holdsOnlyExcluded(path, dir.Filter)
		if c.ctx.Err() != nil {
			return
		}
		if !kept {
			c.add(Finding{Kind: Extra, Path: path})
		}
	}
}

// holdsOnlyExcluded reports an extra directory that a sync with deletion leaves
// in place for the sake of excluded entries. It holds something, and all that it
// holds is excluded or is such a directory. A mount, or a directory that cannot
// be read, is never one.
func (c *comparer) holdsOnlyExcluded(path string, outer walk.Filter) bool {
	subdirs, rules, ok := c.listExtra(path, outer)
	return ok && !slices.ContainsFunc(subdirs, func(name string) bool { return !c.holdsOnlyExcluded(path+"/"+name, rules) })
}

// listExtra returns the subdirectories that the rules do not exclude. ok says
// that the directory is not empty, and that all its other entries are excluded.
func (c *comparer) listExtra(path string, outer walk.Filter) (subdirs []string, rules walk.Filter, ok bool) {
	fd, err := c.copies.OpenListing(path)
	if err != nil {
		return nil, nil, false
	}
	defer fsx.Close(fd)
	if mounted, _ := fsx.FD(fd).IsMountPoint(); mounted {
		return nil, nil, false
	}
	if rules, err = outer.In(fd, path); err != nil || rules == nil {
		return nil, nil, false
	}
	empty, holdsOthers := true, false
	err = c.list(fd, func(entry fsx.Dirent) {
		empty = false
		switch isDir := entry.IsDir(fd, false); {
		case holdsOthers, rules.Excludes(path+"/"+entry.Name, isDir):
		case isDir:
			subdirs = append(subdirs, entry.Name)
		default:
			holdsOthers = true
		}
	})
	return subdirs, rules, err == nil && !empty && !holdsOthers
}

func (c *comparer) list(fd int, visit func(fsx.Dirent)) error {
	if c.listBuf == nil {
		c.listBuf = make([]byte, fsx.DirBufferSize)
	}
	return fsx.ReadDir(c.ctx, fd, c.listBuf, visit)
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
