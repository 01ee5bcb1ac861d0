// Package walk visits a directory tree from several goroutines at once.
//
// Everything is opened relative to descriptors, so paths may be of any length
// and a symlink is never followed by accident. A directory is open only while
// its own entries are being visited: a walk needs about one descriptor for
// each goroutine, and a few more in a very deep tree.
package walk

import (
	"context"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// Options select the entries of a tree. The zero value selects all.
type Options struct {
	// Filter leaves entries out; an excluded directory is not entered.
	Filter Filter
	// List, if set, limits the walk to the paths in it.
	List *List
	// Merge lists more trees to walk as one with the root, which is source 0.
	// Directories that have the same name are merged. A directory wins over any
	// other entry of its name. Otherwise the earliest source wins.
	Merge []Source
	// Tops, if set, are the only entries of the root.
	Tops *Tops
	// OneFileSystem does not enter a directory on another mount or device than
	// its parent: a disk, a bind mount or a btrfs subvolume. A single file that
	// is mounted in the tree is still visited.
	OneFileSystem bool
	// ByDevice makes OneFileSystem go by the device alone, as rsync does. A bind
	// mount of the same disk is then entered.
	ByDevice bool
	// FollowLinks shows what symlinks point to in their place.
	FollowLinks bool
	// FollowOnly, if set, limits FollowLinks to the symlinks that it picks. It is
	// given each one's path and target, and whether that is a directory.
	FollowOnly func(path, target string, toDir bool) bool
	// OmitDirs is the paths of directories to leave out, even above a path in the List.
	OmitDirs map[string]bool
	// Opened, if set, is given each directory before it is listed, from any goroutine.
	Opened func(*Dir)
}

// Entry is anything but a directory. It is valid only during Visit.
type Entry struct {
	Dir  *Dir
	Name string
	// FD is the directory in the entry's own Source: Dir.FD, unless trees are merged.
	FD, Source int
	// Stat has only the file type if Unexamined is set; see Dir.Lazy.
	Stat       unix.Stat_t
	Unexamined bool
}

// A Visitor receives one goroutine's part of a walk. S is what the visitors
// keep for each directory; calls for one directory may reach any of them.
type Visitor[S any] interface {
	// Enter comes before anything in dir; parent is zero for the root.
	// Returning false skips the directory, with no further calls for it.
	Enter(dir *Dir, parent S) (state S, ok bool)
	// Visit is called for each entry that is not a directory.
	Visit(entry *Entry, dir S)
	// Visited follows the last Visit of a directory's own entries.
	Visited(dir S)
	// Leave follows everything below the directory, even in a cancelled walk.
	Leave(dir S)
	// Fail reports what could not be read, by its path relative to a source's root.
	// The error matches fs.ErrNotExist only if it vanished during the walk.
	Fail(err *fs.PathError, source int)
	// Idle is called before the goroutine waits for more work.
	Idle()
}

// Walker shares one walk among the goroutines that call Run.
type Walker[S any] struct {
	root    fsx.Subdirs
	closed  atomic.Bool
	sources []Source
	opts    Options

	mu      sync.Mutex
	changed *sync.Cond
	waiting []subdirs[S] // a stack, so that the walk stays deep and narrow
	open    []*node[S]   // directories whose entries are being visited
	busy    int          // goroutines that may yet find more work
}

// node is a directory between Enter and Leave.
type node[S any] struct {
	parent *node[S]
	name   string
	depth  int
	// The path is head's path, if there is a head, and then tail. If every node
	// kept its whole path, a deep tree would need quadratic memory.
	head *node[S]
	tail string

	parts  []part           // in the order of their sources
	alsoIn map[string][]int // for a subdirectory, the sources after its first
	state  S

	dir      *Dir         // nil once Visited
	next     atomic.Int64 // the first entry that no goroutine has taken
	visitors int          // guarded by Walker.mu
	holds    atomic.Int64 // its own entries, and each subdirectory not yet left
}

// subdirs is the subdirectories of parent that no goroutine has taken yet.
type subdirs[S any] struct {
	parent  *node[S]
	listing listing
	taken   int
}

type subdir[S any] struct {
	parent *node[S] // nil for the root
	name   string
	source int
}

func (s subdir[S]) newNode() *node[S] {
	const namesInTail = 32
	n := &node[S]{parent: s.parent, name: s.name, tail: s.name, visitors: 1}
	if s.parent == nil {
		return n
	}
	n.depth = s.parent.depth + 1
	if n.depth%namesInTail == 0 {
		n.head = s.parent
	} else {
		n.head, n.tail = s.parent.head, fsx.Join(s.parent.tail, s.name)
	}
	return n
}

// New prepares a walk of the directory at root, which may itself be a symlink.
func New[S any](root string, opts Options) (*Walker[S], error) {
	if tops := opts.Tops; tops != nil {
		opts.Merge = nil
		for _, dir := range tops.Dirs[1:] {
			opts.Merge = append(opts.Merge, Source{dir, opts.Filter, opts.List})
		}
	}
	if len(opts.Merge) > math.MaxUint16 {
		return nil, fmt.Errorf("more than %d trees cannot be merged", math.MaxUint16)
	}
	fd, err := fsx.OpenRoot(root)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: root, Err: err}
	}
	w := &Walker[S]{root: fsx.Subdirs{Root: fd, Follow: opts.FollowLinks}, opts: opts}
	w.waiting = []subdirs[S]{{listing: listing{entries: []fsx.Dirent{{Name: "."}}}}}
	w.sources = append([]Source{{root, opts.Filter, opts.List}}, opts.Merge...)
	w.changed = sync.NewCond(&w.mu)
	return w, nil
}

// Close frees the walker after every Run has returned. A second call does nothing.
func (w *Walker[S]) Close() error {
	if w.closed.Swap(true) {
		return nil
	}
	w.root.Close()
	return unix.Close(w.root.Root)
}

// Run takes part in the walk, and returns when all of it is done or ctx has
// ended. Each goroutine takes a directory of its own. They share one only when
// no other is waiting, because the kernel locks a directory for each change.
// A nil visitor sees nothing.
func (w *Walker[S]) Run(ctx context.Context, v Visitor[S]) {
	if v == nil {
		v = noVisitor[S]{}
	}
	buf := make([]byte, fsx.DirBufferSize)
	for left := false; !left && !wantsToLeave(v); {
		sub, n, ok := w.take(ctx, v)
		if !ok {
			return
		}
		if n == nil {
			n = w.enter(ctx, v, sub, buf)
		}
		if n != nil {
			left = w.visit(ctx, v, n)
		}
		w.mu.Lock()
		w.busy--
		if w.busy == 0 {
			w.changed.Broadcast()
		}
		w.mu.Unlock()
	}
}

// leaver is a visitor whose goroutine may leave before the walk ends, so that
// a sync can lower its number of workers. Some goroutine must stay.
type leaver interface{ WantsToLeave() bool }

func wantsToLeave[S any](v Visitor[S]) bool {
	l, ok := v.(leaver)
	return ok && l.WantsToLeave()
}

// mayLeave lets a goroutine leave a directory only if another stays to finish it.
func (w *Walker[S]) mayLeave(v Visitor[S], n *node[S]) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if n.visitors == 1 || !wantsToLeave(v) {
		return false
	}
	n.visitors--
	return true
}

// take returns a directory to enter, or else an open one to help with.
func (w *Walker[S]) take(ctx context.Context, v Visitor[S]) (subdir[S], *node[S], bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for idled := false; ; idled = true {
		if len(w.waiting) > 0 {
			w.busy++
			return w.pop(ctx), nil, true
		}
		for _, n := range w.open {
			if n.next.Load() < int64(n.dir.listing.len()) {
				n.visitors++
				w.busy++
				return subdir[S]{}, n, true
			}
		}
		switch {
		case w.busy == 0:
			return subdir[S]{}, nil, false
		case idled:
			w.changed.Wait()
		default:
			w.mu.Unlock()
			v.Idle()
			w.mu.Lock()
		}
	}
}

// pop takes the next waiting directory. Once ctx has ended it also drops that
// directory's siblings, of which there may be millions. The caller holds w.mu.
func (w *Walker[S]) pop(ctx context.Context) subdir[S] {
	last := len(w.waiting) - 1
	top := &w.waiting[last]
	entry := top.listing.at(top.taken)
	sub := subdir[S]{top.parent, entry.Name, int(entry.Source)}
	top.taken++
	if left := top.listing.len() - top.taken; left > 0 && ctx.Err() != nil {
		top.parent.holds.Add(-int64(left)) // sub keeps its own hold, so this is not the last
		top.taken += left
	}
	if top.taken == top.listing.len() {
		w.waiting = slices.Delete(w.waiting, last, last+1)
	}
	return sub
}

// enter lists a directory and offers its subdirectories to all goroutines.
func (w *Walker[S]) enter(ctx context.Context, v Visitor[S], sub subdir[S], buf []byte) *node[S] {
	if ctx.Err() != nil {
		sub.parent.release(v)
		return nil
	}
	n := sub.newNode()
	admitted := w.admit(ctx, v, n, w.sourcesOf(sub), buf)
	if !admitted {
		n.parent.release(v)
		return nil
	}
	dirs := n.dir.listing.subdirs()
	n.next.Store(int64(dirs.len()))
	n.holds.Store(int64(dirs.len()) + 1)

	w.mu.Lock()
	defer w.mu.Unlock()
	if dirs.len() > 0 {
		w.waiting = append(w.waiting, subdirs[S]{parent: n, listing: dirs})
	}
	w.open = append(w.open, n)
	w.changed.Broadcast()
	return n
}

func (w *Walker[S]) sourcesOf(sub subdir[S]) []int {
	if sub.parent != nil {
		return append([]int{sub.source}, sub.parent.alsoIn[sub.name]...)
	}
	all := make([]int, len(w.sources))
	for i := range all {
		all[i] = i
	}
	return all
}

func (w *Walker[S]) admit(ctx context.Context, v Visitor[S], n *node[S], sources []int, buf []byte) (ok bool) {
	n.dir = w.read(ctx, v, n, sources, buf)
	if n.dir == nil {
		return false
	}
	var parent S
	if n.parent != nil {
		parent = n.parent.state
	}
	n.state, ok = v.Enter(n.dir, parent)
	if !ok {
		fsx.Close(n.dir.FD)
	}
	return ok
}

// visit takes entries one by one until none is left. The last goroutine to
// finish closes the directory.
func (w *Walker[S]) visit(ctx context.Context, v Visitor[S], n *node[S]) (left bool) {
	const entriesBetweenLooks = 16
	dir, visits := n.dir, 0
	entry := Entry{Dir: dir, FD: dir.FD, Source: dir.Source}
	for i := n.next.Add(1) - 1; i < int64(dir.listing.len()); i = n.next.Add(1) - 1 {
		if ctx.Err() != nil {
			n.next.Store(int64(dir.listing.len()))
			break
		}
		listed := dir.listing.at(int(i))
		entry.Name, entry.Unexamined = listed.Name, dir.Lazy && listed.Type == unix.DT_REG
		err := w.switchSource(&entry, int(listed.Source))
		if entry.Unexamined {
			entry.Stat = unix.Stat_t{Mode: unix.S_IFREG}
		} else if err == nil {
			err = w.examine(&entry, n.part(entry.Source).scope)
		}
		if err != nil {
			v.Fail(&fs.PathError{Op: "stat", Path: fsx.Join(dir.Path, entry.Name), Err: err}, int(listed.Source))
			continue
		}
		v.Visit(&entry, n.state)
		if visits++; visits%entriesBetweenLooks == 0 && entry.Source == dir.Source && w.mayLeave(v, n) {
			return true
		}
	}
	_ = w.switchSource(&entry, dir.Source) // which only closes

	w.mu.Lock()
	n.visitors--
	last := n.visitors == 0
	if last {
		w.open = slices.DeleteFunc(w.open, func(other *node[S]) bool { return other == n })
	}
	w.mu.Unlock()
	if last {
		n.dir = nil
		fsx.Close(dir.FD)
		v.Visited(n.state)
		n.release(v)
	}
	return false
}

// release drops one hold, and leaves each directory that has none left.
func (n *node[S]) release(v Visitor[S]) {
	for ; n != nil && n.holds.Add(-1) == 0; n = n.parent {
		v.Leave(n.state)
	}
}
