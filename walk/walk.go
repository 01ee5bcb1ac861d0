// Package walk visits a directory tree from several goroutines at once.
//
// Everything is opened relative to descriptors, so paths may be of any length
// and a symlink is never followed by accident. A directory is open only while
// its own entries are being visited: a walk needs about one descriptor for
// each goroutine, however deep the tree.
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

	"ringsync/internal/fsx"
)

// Options select the entries of a tree. The zero value selects all.
type Options struct {
	// Filter leaves entries out; an excluded directory is not entered.
	Filter Filter
	// List, if set, limits the walk to the paths in it.
	List *List
	// Merge is further trees, walked as one with the root, which is source 0.
	// Directories of one name are merged, and win over other entries of that
	// name; otherwise the earliest source wins.
	Merge []Source
	// OneFileSystem does not enter a directory on another mount or device than
	// its parent: a disk, a bind mount or a btrfs subvolume. A single file that
	// is mounted in the tree is still visited.
	OneFileSystem bool
	// ByDevice makes OneFileSystem go by the device alone, as rsync does. A bind
	// mount of the same disk is then entered.
	ByDevice bool
	// FollowLinks shows what symlinks point to in their place.
	FollowLinks bool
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
	// Fail reports what could not be read, by its path from a source's root.
	// The error matches fs.ErrNotExist only if it vanished during the walk.
	Fail(err *fs.PathError, source int)
	// Idle is called before the goroutine waits for more work.
	Idle()
}

// Walker shares one walk among the goroutines that call Run.
type Walker[S any] struct {
	root    int
	sources []Source
	opts    Options

	mu      sync.Mutex
	changed *sync.Cond
	waiting []subdir[S] // a stack, so that the walk stays deep and narrow
	open    []*node[S]  // directories whose entries are being visited
	busy    int         // goroutines that may yet find more work
}

// node is a directory between Enter and Leave.
type node[S any] struct {
	parent *node[S]
	name   string
	depth  int
	parts  []part           // in the order of their sources
	alsoIn map[string][]int // for a subdirectory, the sources after its first
	state  S

	dir      *Dir         // nil once Visited
	next     atomic.Int64 // the first entry that no goroutine has taken
	visitors int          // guarded by Walker.mu
	holds    atomic.Int64 // its own entries, and each subdirectory not yet left
}

type subdir[S any] struct {
	parent *node[S]
	name   string
	source int
}

// New prepares a walk of the directory at root, which may itself be a symlink.
func New[S any](root string, opts Options) (*Walker[S], error) {
	if len(opts.Merge) > math.MaxUint16 {
		return nil, fmt.Errorf("more than %d trees cannot be merged", math.MaxUint16)
	}
	fd, err := fsx.OpenRoot(root)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: root, Err: err}
	}
	w := &Walker[S]{root: fd, opts: opts, waiting: []subdir[S]{{name: "."}}}
	w.sources = append([]Source{{root, opts.Filter, opts.List}}, opts.Merge...)
	w.changed = sync.NewCond(&w.mu)
	return w, nil
}

// Close frees the walker after every Run has returned.
func (w *Walker[S]) Close() error { return unix.Close(w.root) }

// Run takes part in the walk, and returns when all of it is done or ctx has
// ended. Goroutines take a directory each, and share one only when no other
// is waiting, since work in one directory queues on its lock.
func (w *Walker[S]) Run(ctx context.Context, v Visitor[S]) {
	buf := make([]byte, fsx.DirBufferSize)
	for {
		sub, n, ok := w.take(v)
		if !ok {
			return
		}
		if n == nil {
			n = w.enter(ctx, v, sub, buf)
		}
		if n != nil {
			w.visit(ctx, v, n)
		}
		w.mu.Lock()
		if w.busy--; w.busy == 0 {
			w.changed.Broadcast()
		}
		w.mu.Unlock()
	}
}

// take returns a directory to enter, or else an open one to help with.
func (w *Walker[S]) take(v Visitor[S]) (subdir[S], *node[S], bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for idled := false; ; idled = true {
		if last := len(w.waiting) - 1; last >= 0 {
			sub := w.waiting[last]
			w.waiting[last] = subdir[S]{}
			w.waiting = w.waiting[:last]
			w.busy++
			return sub, nil, true
		}
		for _, n := range w.open {
			if n.next.Load() < int64(len(n.dir.entries)) {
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

// enter lists a directory and offers its subdirectories to all goroutines.
func (w *Walker[S]) enter(ctx context.Context, v Visitor[S], sub subdir[S], buf []byte) *node[S] {
	n := &node[S]{parent: sub.parent, name: sub.name, visitors: 1}
	if ctx.Err() != nil || !w.admit(v, n, w.sourcesOf(sub), buf) {
		n.parent.release(v)
		return nil
	}
	subdirs := n.dir.entries[:n.dir.subdirs]
	n.next.Store(int64(len(subdirs)))
	n.holds.Store(int64(len(subdirs)) + 1)

	w.mu.Lock()
	defer w.mu.Unlock()
	for _, entry := range slices.Backward(subdirs) {
		w.waiting = append(w.waiting, subdir[S]{n, entry.Name, int(entry.Source)})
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

func (w *Walker[S]) admit(v Visitor[S], n *node[S], sources []int, buf []byte) (ok bool) {
	if w.read(v, n, sources, buf); n.dir == nil {
		return false
	}
	var parent S
	if n.parent != nil {
		parent = n.parent.state
	}
	if n.state, ok = v.Enter(n.dir, parent); !ok {
		fsx.Close(n.dir.FD)
	}
	return ok
}

// visit takes entries one by one until none is left. The last goroutine to
// finish closes the directory.
func (w *Walker[S]) visit(ctx context.Context, v Visitor[S], n *node[S]) {
	dir := n.dir
	entry := Entry{Dir: dir, FD: dir.FD, Source: dir.Source}
	for i := n.next.Add(1) - 1; i < int64(len(dir.entries)); i = n.next.Add(1) - 1 {
		if ctx.Err() != nil {
			continue
		}
		listed := dir.entries[i]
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
}

// release drops one hold, and leaves each directory that has none left.
func (n *node[S]) release(v Visitor[S]) {
	for ; n != nil && n.holds.Add(-1) == 0; n = n.parent {
		v.Leave(n.state)
	}
}
