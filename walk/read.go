package walk

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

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

func (n *node[S]) path() string {
	var names []string
	for ; n.parent != nil; n = n.parent {
		names = append(names, n.name)
	}
	slices.Reverse(names)
	return cmp.Or(strings.Join(names, "/"), ".")
}

func (n *node[S]) part(source int) *part {
	i, _ := slices.BinarySearchFunc(n.parts, source, func(p part, source int) int { return p.source - source })
	return &n.parts[i]
}

// read lists n's directory in each of the sources that have it, and sets n.dir
// unless the first of them fails it.
func (w *Walker[S]) read(v Visitor[S], n *node[S], sources []int, buf []byte) {
	dir := &Dir{FD: -1, Path: n.path(), Name: n.name, Source: sources[0], Coverage: MountPoint}
	complete := true
	for _, source := range sources {
		if err := w.readPart(n, dir, source, buf); err != nil {
			v.Fail(err, source)
			if complete = false; dir.FD < 0 {
				return
			}
		}
	}
	if !complete {
		dir.Coverage = Listed
	}
	if len(sources) > 1 {
		n.alsoIn = dir.dropDuplicates()
	}
	dir.sort()
	n.dir = dir
}

// readPart adds one source's entries. The first source's directory stays open, as dir.FD.
func (w *Walker[S]) readPart(n *node[S], dir *Dir, source int, buf []byte) *fs.PathError {
	fd, unreadable, err := w.openDir(source, dir.Path)
	if err != nil {
		return &fs.PathError{Op: "open", Path: dir.Path, Err: err}
	}
	own := &Dir{FD: fd, Path: dir.Path, Name: dir.Name, Source: source}
	p, err := w.place(n, own)
	admitted := err == nil
	if admitted {
		if w.opts.Opened != nil {
			w.opts.Opened(own)
		}
		err = w.list(own, &p, buf, unreadable)
		admitted = err == nil || p.scope.operands
	}
	if admitted {
		n.parts = append(n.parts, p)
		dir.absorb(own)
	}
	if dir.FD != fd {
		fsx.Close(fd)
	}
	if err != nil {
		return &fs.PathError{Op: "list", Path: dir.Path, Err: err}
	}
	return nil
}

// place works out where the directory stands in the walk, and its coverage.
func (w *Walker[S]) place(n *node[S], dir *Dir) (p part, err error) {
	if dir.Stat, err = fsx.FD(dir.FD).Stat(); err != nil {
		return p, err
	}
	source := w.sources[dir.Source]
	p = part{source: dir.Source, id: fsx.IDOf(&dir.Stat), scope: source.List.rootScope(), filter: source.Filter}
	p.place.Dev = p.id.Dev
	if w.opts.OneFileSystem && !w.opts.ByDevice {
		if p.place, err = fsx.FD(dir.FD).Place(); err != nil {
			return p, err
		}
	}
	crosses := false
	if n.parent != nil {
		above := n.parent.part(dir.Source)
		n.depth, p.scope, p.filter = n.parent.depth+1, above.scope.enter(n.name), above.filter
		if above.scope.isImplied(n.name) && excludes(p.filter, dir.Path, true) {
			p.scope.whole, p.scope.unlimited = false, false
		}
		crosses = above.place != p.place && (!p.scope.operands || p.scope.listed == nil)
	}
	if n.depth > maxDepth {
		return p, errTooDeep
	}
	for above := n.parent; w.opts.FollowLinks && above != nil; above = above.parent {
		if above.part(dir.Source).id == p.id {
			return p, errLoop
		}
	}
	switch {
	case crosses && (w.opts.OneFileSystem || isKernelView(dir.FD)):
		dir.Coverage = MountPoint
	case !p.scope.whole:
		dir.Coverage = Listed
	}
	return p, nil
}

func isKernelView(fd int) bool {
	kind := fsx.FilesystemOf(fd)
	return kind.IsKernelView() || kind == unix.TMPFS_MAGIC && fsx.TypeOf(fd) == "devtmpfs"
}

func (w *Walker[S]) list(dir *Dir, p *part, buf []byte, unreadable error) (err error) {
	if dir.Coverage == MountPoint || dir.Coverage == Listed && p.scope.listed == nil {
		return nil
	}
	if p.filter != nil {
		if p.filter, err = p.filter.In(dir.FD, dir.Path); err != nil {
			return err
		}
	}
	add := func(entry fsx.Dirent, spelled, implied bool) {
		directory := entry.IsDir(dir.FD, w.opts.FollowLinks || spelled)
		if p.filter != nil && !implied && p.filter.Excludes(fsx.Join(dir.Path, entry.Name), directory) {
			return
		}
		if directory {
			// Only root can read fsck's directory, and it is not the user's data.
			if fsx.IsLostAndFound(dir.FD, entry.Name) && unix.Faccessat(dir.FD, entry.Name, unix.R_OK, 0) == unix.EACCES {
				return
			}
			entry.Type = unix.DT_DIR
		}
		entry.Source = uint16(p.source)
		dir.entries = append(dir.entries, entry)
	}

	for name := range p.scope.names() {
		entry := fsx.Dirent{Name: name}
		if p.scope.demanded(name) != nil || dir.Coverage != Whole && entry.IsDir(dir.FD, w.opts.FollowLinks) {
			add(entry, p.scope.isSpelledOut(name), p.scope.isImplied(name))
		}
	}
	if dir.Coverage != Whole {
		return nil
	}
	if unreadable != nil {
		return unreadable
	}
	return fsx.ReadDir(dir.FD, buf, func(entry fsx.Dirent) {
		if p.scope.demanded(entry.Name) == nil {
			add(entry, false, false)
		}
	})
}

// examine fills in the entry's Stat.
func (w *Walker[S]) examine(entry *Entry, in scope) (err error) {
	entry.Stat, err = fsx.Ref{FD: entry.FD, Name: entry.Name, Follow: w.opts.FollowLinks}.Stat()
	listed := in.demanded(entry.Name)
	switch {
	case err == unix.ENOENT:
		if st, err := fsx.At(entry.FD, entry.Name).Stat(); err == nil && fsx.IsSymlink(&st) {
			return errDangling
		}
		if listed != nil {
			return errNotFound
		}
	case err != nil:
	case fsx.IsDir(&entry.Stat):
		return errTypeChange
	case listed.isUsedAsDirectory():
		return errListedDir
	}
	return err
}
