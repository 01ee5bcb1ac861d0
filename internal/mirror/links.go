package mirror

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/meta"
)

// linkGroups gathers the names of each source inode that has several. A group
// is synced once all its names are known, so the outcome does not depend on
// which worker came first, and no worker waits for another.
type linkGroups struct {
	mu         sync.Mutex
	names      map[fsx.ID][]place
	incomplete []fsx.ID // filled after the walk
}

// add returns the whole group if this name completes it. When symlinks are
// followed, an inode can turn up more often than it has links.
func (g *linkGroups) add(at place, st *unix.Stat_t, following bool) []place {
	g.mu.Lock()
	defer g.mu.Unlock()
	id := fsx.IDOf(st)
	names := append(g.names[id], at) //nolint:gocritic // stored back below
	if len(names) >= int(st.Nlink) && !following {
		delete(g.names, id)
		return names
	}
	if g.names == nil {
		g.names = map[fsx.ID][]place{}
	}
	g.names[id] = names
	return nil
}

// takeIncomplete returns, after the walk, a group with names outside the selection.
func (g *linkGroups) takeIncomplete() []place {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.names) == 0 {
		return nil
	}
	if g.incomplete == nil {
		for id := range g.names {
			g.incomplete = append(g.incomplete, id)
		}
		slices.SortFunc(g.incomplete, func(a, b fsx.ID) int { return cmp.Compare(a.Ino, b.Ino) })
	}
	id := g.incomplete[0]
	g.incomplete = g.incomplete[1:]
	defer delete(g.names, id)
	return g.names[id]
}

func (w *worker) queueGroup(names []place) {
	paths := make(map[place]string, len(names))
	t := &task{}
	for _, at := range names {
		paths[at] = at.path()
		t.names = append(t.names, target{place: at})
	}
	slices.SortFunc(t.names, func(a, b target) int { return comparePaths(paths[a.place], paths[b.place]) })
	leader := w.chooseLeader(t.names)
	first := t.names[leader]
	copy(t.names[1:], t.names[:leader])
	t.names[0] = first
	w.retry(t)
}

// comparePaths is rsync's order, in which files come before their directory's subdirectories.
func comparePaths(a, b string) int {
	for {
		nameA, restA, inA := strings.Cut(a, "/")
		nameB, restB, inB := strings.Cut(b, "/")
		switch {
		case inA && !inB:
			return 1
		case inB && !inA:
			return -1
		case !inA:
			return strings.Compare(a, b)
		case nameA != nameB:
			return strings.Compare(nameA+"/", nameB+"/")
		}
		a, b = restA, restB
	}
}

// chooseLeader matters only to what is reported. An explained run names the
// one that rsync does: the first that the destination has, or else the last.
func (w *worker) chooseLeader(names []target) int {
	if !w.report.Explain {
		return 0
	}
	for i, name := range names {
		if !name.dir.absent && w.atDest(name.place, func(at fsx.Ref) error { _, err := at.Stat(); return err }) == nil {
			return i
		}
	}
	return len(names) - 1
}

// dropStrangers hands over the names that have ceased to be links to the
// leader since the walk saw them.
func (w *worker) dropStrangers(t *task) {
	var strangers []target
	kept := t.names[:1]
	for _, name := range t.names[1:] {
		dir, st, err := w.lookAgain(name.place)
		if err != nil {
			w.uncopied.addFile(&t.stat)
			w.sourceFailed("stat", name.source, name.path(), err)
			w.endName(&name)
			continue
		}
		if fsx.Close(dir); fsx.IDOf(&st) == fsx.IDOf(&t.stat) {
			kept = append(kept, name)
		} else {
			strangers = append(strangers, name)
		}
	}
	t.names = kept
	w.handOver(t, strangers)
}

// joinsInodes reports that the destination has different files for the task's
// names. Size and time cannot tell which of them is the one to keep.
func (t *task) joinsInodes(judged *target) bool {
	return !judged.dir.fs.fatLike && slices.ContainsFunc(t.names, func(other target) bool {
		return other.old != nil && fsx.IDOf(other.old) != fsx.IDOf(judged.old)
	})
}

// linkFollowers links the task's other names to the one that is right, and ends the task.
func (w *worker) linkFollowers(t *task, leader int) {
	if len(t.names) == 1 {
		w.end(t)
		return
	}
	lead := t.names[leader]
	var finished, elsewhere []target
	for i, name := range t.names {
		var err error
		switch {
		case i == leader || w.stopped():
		case lead.old != nil && name.old != nil && fsx.IDOf(lead.old) == fsx.IDOf(name.old):
			name.misleading = false
			w.countKept(t, name.place)
		case lead.dir.fs.fatLike && w.opts.DryRun:
			err = unix.EPERM
		default:
			err = w.atDest(lead.place, func(from fsx.Ref) error { return w.link(t, &name, from, lead.path()) })
		}

		switch {
		case err == nil:
			finished = append(finished, name)
			continue
		case errors.Is(err, unix.EXDEV), errors.Is(err, unix.EMLINK):
			elsewhere = append(elsewhere, name) // these may still share an inode with each other
		case isUnsupported(err):
			w.handOver(t, []target{name})
		case errors.Is(err, unix.EEXIST) && w.opts.NoLock:
			w.retry(&task{names: []target{name}, stat: t.stat, attempt: attempt{collisions: 1}})
			continue
		default:
			w.destFailed("link", name.dir, name.name, err)
			finished = append(finished, name)
			continue
		}
		w.lose(meta.HardLinks, name.dir, name.name)
	}
	w.handOver(t, elsewhere)
	t.names = finished
	w.end(t)
}

// link publishes the inode at from under one of the task's names.
func (w *worker) link(t *task, name *target, from fsx.Ref, fromPath string) error {
	if err := w.atDest(name.place, func(at fsx.Ref) error { return w.publish(name, at, from.LinkTo) }); err != nil {
		return err
	}
	w.count(func(s *Summary) { s.Linked++ })
	w.actOn(Link, t, name, fromPath)
	if fsx.IsRegular(&t.stat) {
		w.prove(t, name.place)
	}
	return nil
}

// claims is the set of shared destination inodes that stand for a source
// inode. Each may stand for one only, or separate files would stay joined.
// Every file of a snapshot is shared, so it is a bitmap: neighbours share a word.
type claims struct {
	mu    sync.Mutex
	words map[fsx.ID]uint64
}

func (r *run) claim(st *unix.Stat_t) bool {
	if r.opts.KeepJoined {
		return true
	}
	c, id := &r.claims, fsx.IDOf(st)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.words == nil {
		c.words = map[fsx.ID]uint64{}
	}
	word, bit := fsx.ID{Dev: id.Dev, Ino: id.Ino / 64}, uint64(1)<<(id.Ino%64)
	free := c.words[word]&bit == 0
	c.words[word] |= bit
	return free
}
