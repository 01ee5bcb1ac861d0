package watch

import (
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// A directory hears only of writes through a name that it has. A program that gives an open file
// its name by a link, as after O_TMPFILE, goes on writing through none. So a new
// file that has not been closed gets a watch of its own until it is.

// mostNewFiles bounds their watches, since a file that ln has made is never closed.
const mostNewFiles = 256

// entry is a name in a watched directory.
type entry struct {
	dir  int32
	name string
}

type watchedFile struct {
	entry
	wd int32
}

type newFiles struct {
	inotify  int
	unclosed map[entry]bool // since the last round
	watched  []watchedFile  // the oldest first
	renaming uint32         // the cookie of the last of either that has left its name
}

// note is given each event about a selected entry that is no directory.
func (f *newFiles) note(e entry, mask, cookie uint32) {
	if mask&(unix.IN_CLOSE_WRITE|unix.IN_DELETE|unix.IN_MOVE) != 0 && f.forget(e) && mask&unix.IN_MOVED_FROM != 0 {
		f.renaming = cookie
	}
	if mask&unix.IN_CREATE != 0 || mask&unix.IN_MOVED_TO != 0 && cookie == f.renaming {
		f.unclosed[e] = true
	}
}

func (f *newFiles) forget(e entry) (wasKnown bool) {
	wasKnown = f.unclosed[e]
	delete(f.unclosed, e)
	i := slices.IndexFunc(f.watched, func(file watchedFile) bool { return file.entry == e })
	if i >= 0 {
		f.drop(i)
	}
	return wasKnown || i >= 0
}

func (f *newFiles) drop(i int) {
	wd := f.watched[i].wd
	if f.watched = slices.Delete(f.watched, i, i+1); f.namesOf(wd) == nil {
		_, _ = unix.InotifyRmWatch(f.inotify, uint32(wd)) // it may have gone by itself
	}
}

func (f *newFiles) namesOf(wd int32) (names []entry) {
	for _, file := range f.watched {
		if file.wd == wd {
			names = append(names, file.entry)
		}
	}
	return names
}

// watch comes before the round that reads them. A file that it cannot watch is left to a rescan.
func (f *newFiles) watch(open func(entry) (int, error)) {
	defer clear(f.unclosed)
	tried := 0
	for e := range f.unclosed {
		if tried++; tried > mostNewFiles {
			break
		}
		if fd, err := open(e); err == nil {
			f.watchOpen(e, fd)
			fsx.Close(fd)
		}
	}
	for len(f.watched) > mostNewFiles {
		f.drop(0)
	}
}

func (f *newFiles) watchOpen(e entry, fd int) {
	if st, err := fsx.FD(fd).Stat(); err != nil || !fsx.IsRegular(&st) {
		return
	}
	if wd, err := unix.InotifyAddWatch(f.inotify, fsx.PathTo(fd), unix.IN_MODIFY|unix.IN_ATTRIB|unix.IN_CLOSE_WRITE); err == nil {
		f.watched = append(f.watched, watchedFile{e, int32(wd)})
	}
}
