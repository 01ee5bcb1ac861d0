package walk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// maxDepth bounds nesting, because each directory is reported with its whole path.
const maxDepth = 4096

var (
	errLoop       = errors.New("leads back to a directory that holds it")
	errTooDeep    = fmt.Errorf("more than %d levels deep", maxDepth)
	errDangling   = errors.New("the symlink points to nothing")
	errListedDir  = errors.New("listed as a directory, but it is none (-L follows a symlink)")
	errTypeChange = errors.New("became a directory while it was being read")
)

// ErrNotInSource is the failure of a path that the List names, and that is missing.
var ErrNotInSource = errors.New("named, but not in the source")

// path joins the tails of the nodes from the root down to n.
func (n *node[S]) path() string {
	if n.head == nil {
		return n.tail
	}
	var tails []string
	for ; n != nil; n = n.head {
		tails = append(tails, n.tail)
	}
	slices.Reverse(tails)
	return strings.Join(tails, "/")
}

func (n *node[S]) part(source int) *part {
	i, _ := slices.BinarySearchFunc(n.parts, source, func(p part, source int) int { return p.source - source })
	return &n.parts[i]
}

// read lists n's directory in each of the sources that have it. It returns nil
// if the first of them fails, or if ctx ends: a visitor could take part of a
// listing for all of it.
func (w *Walker[S]) read(ctx context.Context, v Visitor[S], n *node[S], sources []int, buf []byte) *Dir {
	dir := &Dir{FD: -1, Path: n.path(), Name: n.name, Source: sources[0], Coverage: MountPoint}
	complete := true
	for _, source := range sources {
		err := w.readPart(ctx, n, dir, source, buf)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			v.Fail(err, source)
			complete = false
		}
		if dir.FD < 0 {
			break
		}
	}
	if dir.FD < 0 {
		return nil
	}
	if !complete {
		dir.Coverage = Listed
	}
	if len(sources) > 1 {
		n.alsoIn = dir.listing.dropDuplicates()
	}
	if err := dir.listing.sort(ctx); err != nil || ctx.Err() != nil {
		fsx.Close(dir.FD)
		return nil
	}
	return dir
}

// readPart adds one source's entries. The first source's directory stays open, as dir.FD.
func (w *Walker[S]) readPart(ctx context.Context, n *node[S], dir *Dir, source int, buf []byte) *fs.PathError {
	fd, unreadable, err := w.openDir(source, dir.Path)
	if err != nil {
		return &fs.PathError{Op: "open", Path: dir.Path, Err: err}
	}
	own := &Dir{FD: fd, Path: dir.Path, Name: dir.Name, Source: source}
	p, err := w.place(ctx, n, own)
	admitted := err == nil
	if admitted {
		if w.opts.Opened != nil {
			w.opts.Opened(own)
		}
		err = w.list(ctx, own, &p, buf, unreadable)
		own.Filter = p.filter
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
func (w *Walker[S]) place(ctx context.Context, n *node[S], dir *Dir) (p part, err error) {
	if dir.Stat, err = fsx.FD(dir.FD).Stat(); err != nil {
		return p, err
	}
	source := w.sources[dir.Source]
	p = part{source: dir.Source, filter: source.Filter}
	p.place.Dev = dir.Stat.Dev
	if w.opts.OneFileSystem && !w.opts.ByDevice {
		if p.place, err = fsx.FD(dir.FD).Place(); err != nil {
			return p, err
		}
	}
	crosses := false
	if n.parent == nil {
		if p.scope, err = source.List.rootScope(ctx); err != nil {
			return p, err
		}
	} else {
		above := n.parent.part(dir.Source)
		child := above.scope.listed.child(n.name)
		p.scope, p.filter, p.ancestors = above.scope.at(child), above.filter, above.ancestors
		dir.Implied = child.hasChildren() && !child.has(named) && !above.scope.whole
		if p.scope.isImplied(child) && excludes(p.filter, dir.Path, true) {
			p.scope.whole, p.scope.unlimited, dir.Implied = false, false, true
		}
		crosses = above.place != p.place && (!p.scope.operands || !child.exists()) && !w.opts.Tops.Has(dir.Path)
	}
	if n.depth > maxDepth {
		return p, errTooDeep
	}
	isMadeUp := n.parent == nil && w.opts.Tops != nil
	if w.opts.FollowLinks && !isMadeUp {
		id := fsx.IDOf(&dir.Stat)
		if p.ancestors.has(id) {
			return p, errLoop
		}
		p.ancestors = p.ancestors.with(id)
	}
	switch {
	case crosses && (w.opts.OneFileSystem || isKernelView(dir.FD)):
		dir.Coverage = MountPoint
	case !p.scope.whole, isMadeUp:
		dir.Coverage = Listed
	}
	return p, nil
}

func isKernelView(fd int) bool {
	kind := fsx.FilesystemOf(fd)
	return kind.IsKernelView() || kind == unix.TMPFS_MAGIC && fsx.TypeOf(fd) == "devtmpfs"
}

func (w *Walker[S]) list(ctx context.Context, dir *Dir, p *part, buf []byte, unreadable error) (err error) {
	if dir.Path == "." && w.opts.Tops != nil {
		w.listTops(dir, p)
		return nil
	}
	if dir.Coverage == MountPoint || dir.Coverage == Listed && !p.scope.listed.exists() {
		return nil
	}
	if p.filter != nil {
		if p.filter, err = p.filter.In(dir.FD, dir.Path); err != nil {
			return err
		}
	}
	if err := w.listNamed(ctx, dir, p); err != nil {
		return err
	}
	if dir.Coverage != Whole {
		return nil
	}
	if unreadable != nil {
		return unreadable
	}
	return fsx.ReadDir(ctx, dir.FD, buf, func(entry fsx.Dirent) {
		if p.scope.listed.child(entry.Name).isDemanded() {
			return
		}
		if entry, selected := w.judge(dir, p, entry, listed{}); selected {
			dir.listing.entries = append(dir.listing.entries, entry)
		}
	})
}

// listNamed adds the entries that the List names.
func (w *Walker[S]) listNamed(ctx context.Context, dir *Dir, p *part) error {
	byPicks := dir.Coverage != Whole && len(w.sources) == 1
	dir.listing.from = p.scope.listed
	for record, child := range p.scope.listed.children() {
		if err := ctx.Err(); err != nil {
			return err
		}
		entry := fsx.Dirent{Name: p.scope.listed.nextName(record)}
		if !child.isDemanded() && (dir.Coverage == Whole || !entry.IsDir(dir.FD, w.opts.Follows(dir.FD, dir.Path, entry.Name))) {
			continue
		}
		switch entry, selected := w.judge(dir, p, entry, child); {
		case selected && byPicks:
			dir.listing.addPick(record, isDir(entry))
		case selected:
			dir.listing.entries = append(dir.listing.entries, entry)
		}
	}
	return nil
}

// judge applies the filter to an entry, and fills in its source and whether it is a directory.
func (w *Walker[S]) judge(dir *Dir, p *part, entry fsx.Dirent, inList listed) (_ fsx.Dirent, selected bool) {
	follow := p.scope.isSpelledOut(inList) || mayBeLink(entry) && w.opts.Follows(dir.FD, dir.Path, entry.Name)
	directory := entry.IsDir(dir.FD, follow)
	if p.filter != nil && !p.scope.isImplied(inList) && p.filter.Excludes(fsx.Join(dir.Path, entry.Name), directory) {
		return entry, false
	}
	// Whatever its type here, since a directory in another source would have won.
	if len(w.opts.OmitDirs) > 0 && w.opts.OmitDirs[fsx.Join(dir.Path, entry.Name)] {
		return entry, false
	}
	if directory {
		// Only root can read fsck's directory, and it is not the user's data.
		if fsx.IsLostAndFound(dir.FD, entry.Name) && unix.Faccessat(dir.FD, entry.Name, unix.R_OK, 0) == unix.EACCES {
			return entry, false
		}
		entry.Type = unix.DT_DIR
	}
	entry.Source = uint16(p.source)
	return entry, true
}

// examine fills in the entry's Stat.
func (w *Walker[S]) examine(entry *Entry, in scope) (err error) {
	entry.Stat, err = fsx.Ref{FD: entry.FD, Name: entry.Name, Follow: w.opts.Follows(entry.FD, entry.Dir.Path, entry.Name)}.Stat()
	listed := in.listed.child(entry.Name)
	switch {
	case err == unix.ENOENT:
		if st, err := fsx.At(entry.FD, entry.Name).Stat(); err == nil && fsx.IsSymlink(&st) {
			return errDangling
		}
		if listed.isDemanded() {
			return ErrNotInSource
		}
	case err != nil:
	case fsx.IsDir(&entry.Stat):
		return errTypeChange
	case listed.isDemanded() && listed.isUsedAsDirectory():
		return errListedDir
	}
	return err
}
