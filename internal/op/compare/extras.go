package compare

import (
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/ignore"
	"ringsync/walk"
)

// findExtras names what only the copy holds, unless the rules exclude it.
func (c *comparer) findExtras(dir sourceDir, copied copyDir) {
	var extraDirs []string // looked into once the listing is closed
	own, hasOwn := copied.rules.(*ignore.Filter)
	if hasOwn {
		copied.rules = own.ForCopy()
	}
	fd, err := fsx.Open(copied.fd, ".", unix.O_RDONLY|unix.O_DIRECTORY, 0, false)
	if err == nil {
		err = c.list(fd, func(entry fsx.Dirent) {
			if dir.isSelected(entry.Name) || fsx.IsLostAndFound(fd, entry.Name) || fsx.IsUnfinishedName(entry.Name) && !entry.IsDir(fd, false) {
				return
			}
			switch path, isDir := fsx.Join(dir.path(), entry.Name), entry.IsDir(fd, false); {
			case copied.rules != nil && copied.rules.Excludes(path, isDir):
			case hasOwn && own.Excludes(path, !isDir) && dir.isLeftOut(entry.Name): // the source has it, with another type
			case copied.rules != nil && isDir:
				extraDirs = append(extraDirs, entry.Name)
			default:
				c.add(Finding{Kind: Extra, Path: path})
			}
		})
		fsx.Close(fd)
	}
	if err != nil {
		c.fail("list", c.pair.Dst(dir.path()), err)
	}
	for _, name := range extraDirs {
		path := fsx.Join(dir.path(), name)
		kept := c.holdsOnlyExcluded(path, copied.rules)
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
	own, hasOwn := rules.(*ignore.Filter)
	err = c.list(fd, func(entry fsx.Dirent) {
		if hasOwn && own.IsRulesFile(entry.Name) && !rules.Excludes(path+"/"+entry.Name, false) { // it stays while anything else does
			return
		}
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
