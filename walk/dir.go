package walk

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
)

// maxDepth bounds nesting, because each directory is looked up from the root.
const maxDepth = 4096

var (
	errLoop       = errors.New("leads back to a directory that holds it")
	errTooDeep    = fmt.Errorf("more than %d levels deep", maxDepth)
	errDangling   = errors.New("the symlink points to nothing")
	errNotFound   = errors.New("named, but not in the source")
	errListedDir  = errors.New("listed as a directory, but it is none (-L follows a symlink)")
	errTypeChange = errors.New("became a directory while it was being read")
)

// Coverage says how much of a directory a walk visits.
type Coverage int

const (
	// Whole is every entry that the filter allows.
	Whole Coverage = iota
	// Listed is only the entries that the List names.
	Listed
	// MountPoint is nothing: the walk does not enter this filesystem.
	MountPoint
)

// Dir is an open directory. It is valid from Enter until the last Visit in it.
type Dir struct {
	// FD may be used only as the directory of an *at call.
	FD int
	// Path leads from the root, which is ".", and Name is its last component.
	Path, Name string
	Stat       unix.Stat_t
	Coverage   Coverage
	// Lazy may be set in Enter by a visitor that opens every regular file
	// anyway. Those are then visited without a stat, where the listing gives types.
	Lazy bool

	entries []fsx.Dirent // subdirectories first, then by inode, as they lie on disk
	subdirs int

	sortNames sync.Once
	byName    []int32
}

// Names yields the names of the selected entries.
func (d *Dir) Names() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, entry := range d.entries {
			if !yield(entry.Name) {
				return
			}
		}
	}
}

// Has reports whether a selected entry has exactly this name.
func (d *Dir) Has(name string) bool {
	d.sortNames.Do(func() {
		d.byName = make([]int32, len(d.entries))
		for i := range d.byName {
			d.byName[i] = int32(i)
		}
		slices.SortFunc(d.byName, func(a, b int32) int { return strings.Compare(d.entries[a].Name, d.entries[b].Name) })
	})
	_, found := slices.BinarySearchFunc(d.byName, name, func(i int32, name string) int {
		return strings.Compare(d.entries[i].Name, name)
	})
	return found
}

func (n *node[S]) path() string {
	var names []string
	for ; n.parent != nil; n = n.parent {
		names = append(names, n.name)
	}
	slices.Reverse(names)
	return cmp.Or(strings.Join(names, "/"), ".")
}

// read opens and lists n's directory, and sets n.dir if that worked.
func (w *Walker[S]) read(n *node[S], buf []byte) *fs.PathError {
	dir := &Dir{Path: n.path(), Name: n.name}
	var unreadable, err error
	if dir.FD, unreadable, err = w.openDir(dir.Path); err != nil {
		return &fs.PathError{Op: "open", Path: dir.Path, Err: err}
	}
	if err = w.place(n, dir); err == nil {
		if w.opts.Opened != nil {
			w.opts.Opened(dir)
		}
		err = w.list(n, dir, buf, unreadable)
	}
	if err != nil {
		fsx.Close(dir.FD)
		return &fs.PathError{Op: "list", Path: dir.Path, Err: err}
	}
	n.dir = dir
	return nil
}

// openDir settles for a directory that cannot be listed, since a mount point
// or the parent of a named file need not be.
func (w *Walker[S]) openDir(path string) (fd int, unreadable, err error) {
	fd, err = fsx.OpenListing(w.root, path, w.opts.FollowLinks)
	if err == unix.EACCES {
		unreadable = err
		fd, err = fsx.OpenDir(w.root, path, unix.O_PATH, w.opts.FollowLinks)
	}
	return fd, unreadable, err
}

// place works out where the directory stands in the walk, and its coverage.
func (w *Walker[S]) place(n *node[S], dir *Dir) (err error) {
	if dir.Stat, err = fsx.FD(dir.FD).Stat(); err != nil {
		return err
	}
	n.id, n.scope = fsx.IDOf(&dir.Stat), w.opts.List.rootScope()
	if n.parent != nil {
		n.depth, n.scope = n.parent.depth+1, n.parent.scope.enter(n.name)
	}
	if n.depth > maxDepth {
		return errTooDeep
	}
	for above := n.parent; w.opts.FollowLinks && above != nil; above = above.parent {
		if above.id == n.id {
			return errLoop
		}
	}
	switch {
	case n.parent != nil && n.parent.id.Dev != n.id.Dev && (w.opts.OneFileSystem || isKernelView(dir.FD)):
		dir.Coverage = MountPoint
	case !n.scope.whole:
		dir.Coverage = Listed
	}
	return nil
}

func isKernelView(fd int) bool {
	kind := fsx.FilesystemOf(fd)
	return kind.IsKernelView() || kind == unix.TMPFS_MAGIC && fsx.TypeOf(fd) == "devtmpfs"
}

func (w *Walker[S]) list(n *node[S], dir *Dir, buf []byte, unreadable error) error {
	if dir.Coverage == MountPoint {
		return nil
	}
	add := func(entry fsx.Dirent) {
		isDir := entry.IsDir(dir.FD, w.opts.FollowLinks)
		if w.opts.Filter != nil && w.opts.Filter.Excludes(fsx.Join(dir.Path, entry.Name), isDir) {
			return
		}
		if isDir {
			// Only root can read fsck's directory, and it is not the user's data.
			if fsx.IsLostAndFound(dir.FD, entry.Name) && unix.Faccessat(dir.FD, entry.Name, unix.R_OK, 0) == unix.EACCES {
				return
			}
			entry.Type = unix.DT_DIR
			dir.subdirs++
		}
		dir.entries = append(dir.entries, entry)
	}

	for name := range n.scope.names() {
		if n.scope.demanded(name) != nil {
			add(fsx.Dirent{Name: name})
		} else if entry := (fsx.Dirent{Name: name}); dir.Coverage != Whole && entry.IsDir(dir.FD, w.opts.FollowLinks) {
			add(entry)
		}
	}
	if dir.Coverage == Whole {
		if unreadable != nil {
			return unreadable
		}
		err := fsx.ReadDir(dir.FD, buf, func(entry fsx.Dirent) {
			if n.scope.demanded(entry.Name) == nil {
				add(entry)
			}
		})
		if err != nil {
			return err
		}
	}
	slices.SortFunc(dir.entries, func(a, b fsx.Dirent) int {
		if aIsDir := a.Type == unix.DT_DIR; aIsDir != (b.Type == unix.DT_DIR) {
			if aIsDir {
				return -1
			}
			return 1
		}
		if a.Order != b.Order {
			return cmp.Compare(a.Order, b.Order)
		}
		return strings.Compare(a.Name, b.Name)
	})
	return nil
}

// examine fills in the entry's Stat.
func (w *Walker[S]) examine(entry *Entry, in scope) (err error) {
	entry.Stat, err = fsx.Ref{FD: entry.Dir.FD, Name: entry.Name, Follow: w.opts.FollowLinks}.Stat()
	listed := in.demanded(entry.Name)
	switch {
	case err == unix.ENOENT:
		if st, err := fsx.At(entry.Dir.FD, entry.Name).Stat(); err == nil && fsx.IsSymlink(&st) {
			return errDangling
		}
		if listed != nil {
			return errNotFound
		}
	case err != nil:
	case fsx.IsDir(&entry.Stat):
		return errTypeChange
	case listed != nil && (len(listed.children) > 0 || listed.opened):
		return errListedDir
	}
	return err
}
