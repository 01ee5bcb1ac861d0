package walk

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
)

// A Filter leaves entries out. Paths lead from the root, which is ".".
type Filter interface {
	// Excludes judges one entry, not the directories above it.
	Excludes(path string, isDir bool) bool
	// In returns the filter for what the open directory at path holds, given
	// that this one is its parent's. Most filters return themselves.
	In(dir int, path string) (Filter, error)
}

// Source is a tree, and what is taken from it.
type Source struct {
	Root   string
	Filter Filter
	List   *List
}

// part is what one source gives to a directory of the walk.
type part struct {
	source int
	id     fsx.ID
	place  fsx.Place // Mount is set only if the walk stops at mounts
	scope  scope
	filter Filter
}

func excludes(filter Filter, path string, isDir bool) bool {
	return filter != nil && filter.Excludes(path, isDir)
}

// Reopen opens a directory that the walk has visited, for *at calls only. The
// caller closes it.
func (w *Walker[S]) Reopen(source int, path string) (int, error) {
	return w.openIn(source, path, func(from int, rest string) (int, error) {
		return fsx.OpenDir(from, rest, unix.O_PATH, w.opts.FollowLinks)
	})
}

// openDir settles for a directory that cannot be listed, since a mount point
// or the parent of a named file need not be.
func (w *Walker[S]) openDir(source int, path string) (fd int, unreadable, err error) {
	fd, err = w.openIn(source, path, func(from int, rest string) (int, error) {
		return fsx.OpenListing(from, rest, w.opts.FollowLinks)
	})
	if err == unix.EACCES {
		unreadable = err
		fd, err = w.Reopen(source, path)
	}
	return fd, unreadable, err
}

// openIn follows the part of a path that the user spelled out, and leaves the
// rest to open. Only the first root is kept open: there may be thousands.
func (w *Walker[S]) openIn(source int, path string, open func(from int, rest string) (int, error)) (_ int, err error) {
	from := w.root
	if source > 0 {
		if from, err = fsx.OpenRoot(w.sources[source].Root); err != nil {
			return -1, err
		}
		defer fsx.Close(from)
	}
	spelled, rest := w.sources[source].List.splitSpelled(path)
	if spelled != "" {
		if from, err = fsx.Open(from, spelled, unix.O_PATH|unix.O_DIRECTORY, 0, true); err != nil {
			return -1, err
		}
		defer fsx.Close(from)
	}
	return open(from, rest)
}

// switchSource points entry.FD at the entry's directory in another source.
func (w *Walker[S]) switchSource(entry *Entry, source int) error {
	if source == entry.Source {
		return nil
	}
	if entry.FD != entry.Dir.FD {
		fsx.Close(entry.FD)
	}
	if entry.FD, entry.Source = entry.Dir.FD, entry.Dir.Source; source == entry.Source {
		return nil
	}
	fd, err := w.Reopen(source, entry.Dir.Path)
	if err == nil {
		entry.FD, entry.Source = fd, source
	}
	return err
}
