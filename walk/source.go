package walk

import (
	"io/fs"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// A Filter leaves entries out. Paths are relative to the root, which is ".".
type Filter interface {
	// Excludes judges one entry, not the directories above it.
	Excludes(path string, isDir bool) bool
	// In is called on the filter of a directory's parent. It returns the filter
	// for the entries of that directory, which is open as dir and lies at path.
	// Most filters return themselves.
	//
	// Options.Selects has no directory to offer, and passes -1. If In then
	// fails, the parent's filter stays in force.
	In(dir int, path string) (Filter, error)
}

// Source is a tree, and what is taken from it.
type Source struct {
	Root   string
	Filter Filter
	List   *List
}

// Roots returns those of all the trees of a walk that starts at first, by their numbers.
func (o Options) Roots(first string) []string {
	if o.Tops != nil {
		return o.Tops.Dirs
	}
	roots := []string{first}
	for _, other := range o.Merge {
		roots = append(roots, other.Root)
	}
	return roots
}

// part is what one source gives to a directory of the walk.
type part struct {
	source    int
	ancestors *ancestors // itself included; only with FollowLinks
	place     fsx.Place  // Mount is set only if the walk stops at mounts
	scope     scope
	filter    Filter
}

func excludes(filter Filter, path string, isDir bool) bool {
	return filter != nil && filter.Excludes(path, isDir)
}

// Reopen opens a directory that the walk has visited, for *at calls only. The
// caller closes it.
func (w *Walker[S]) Reopen(source int, path string) (int, error) {
	return w.openIn(source, path, func(from *fsx.Subdirs, rest string) (int, error) { return from.Open(rest, unix.O_PATH) })
}

// openDir also opens a directory that may not be listed, and says so in
// unreadable. A mount point, or the parent of a named file, needs no listing.
func (w *Walker[S]) openDir(source int, path string) (fd int, unreadable, err error) {
	fd, err = w.openIn(source, path, (*fsx.Subdirs).OpenListing)
	if err == unix.EACCES {
		unreadable = err
		fd, err = w.Reopen(source, path)
	}
	return fd, unreadable, err
}

// openIn follows the part of a path that the user spelled out, and leaves the
// rest to open. Only the first root is kept open: there may be thousands.
func (w *Walker[S]) openIn(source int, path string, open func(from *fsx.Subdirs, rest string) (int, error)) (_ int, err error) {
	if w.closed.Load() {
		return -1, fs.ErrClosed
	}
	spelled, rest := w.sources[source].List.splitSpelled(path)
	if w.opts.Tops != nil {
		spelled, rest = w.opts.Tops.splitLink(path)
	}
	if source == 0 && spelled == "" {
		return open(&w.root, rest)
	}
	from := w.root.Root
	if source > 0 {
		if from, err = fsx.OpenRoot(w.sources[source].Root); err != nil {
			return -1, err
		}
		defer fsx.Close(from)
	}
	if spelled != "" {
		if from, err = fsx.Open(from, spelled, unix.O_PATH|unix.O_DIRECTORY, 0, true); err != nil {
			return -1, err
		}
		defer fsx.Close(from)
	}
	below := &fsx.Subdirs{Root: from, Follow: w.opts.FollowLinks}
	defer below.Close()
	return open(below, rest)
}

// switchSource points entry.FD at the entry's directory in another source.
func (w *Walker[S]) switchSource(entry *Entry, source int) error {
	if source == entry.Source {
		return nil
	}
	if entry.FD != entry.Dir.FD {
		fsx.Close(entry.FD)
	}
	entry.FD, entry.Source = entry.Dir.FD, entry.Dir.Source
	if source == entry.Source {
		return nil
	}
	fd, err := w.Reopen(source, entry.Dir.Path)
	if err == nil {
		entry.FD, entry.Source = fd, source
	}
	return err
}
