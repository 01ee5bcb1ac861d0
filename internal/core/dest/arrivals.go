package dest

import (
	"cmp"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/digest"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/trail"
	"ringsync/internal/sys/fsx"
)

// A source may be removed on the word that its copy has arrived, and hours can pass
// between the copy and that word. So arrivals are reported last, after a second look.

type arrivals struct {
	mu   sync.Mutex
	list []arrival
}

type arrival struct {
	event    event.Arrival
	path     *trail.Path // of the copy
	id       meta.ID
	isNative bool // so its number is for good
}

// Arrive notes that the entry at e is a right copy of the source's, which has the given name in the given one of its trees.
func (w *Writer) Arrive(e Entry, tree int, sourceName string, src *meta.Stat, wasThere bool) {
	t := w.tree
	if !t.log.WantsArrivals() {
		return
	}
	var copied meta.Stat
	if !src.IsDir() {
		_, _ = w.Look(e, &copied) // failing that, the second look differs
	}
	a := arrival{id: copied.ID, isNative: e.Dir.fs.Kind.IsNative(), event: event.Arrival{
		Tree: tree, Stat: *src, CopyMtime: copied.Mtime, WasThere: wasThere,
	}}
	a.event.KnowsXattrs = !t.disk.Pretends() || e.Dir.fs.FatLike
	t.arrivals.mu.Lock()
	defer t.arrivals.mu.Unlock()
	a.path = e.Dir.sharedPath().Join(e.Name)
	if a.event.Path = a.path; sourceName != e.Name {
		a.event.Path = e.Dir.sharedPath().Join(sourceName)
	}
	t.arrivals.list = append(t.arrivals.list, a)
}

func (d *Dir) sharedPath() *trail.Path {
	if d.trail == nil && d.parent != nil {
		d.trail = d.parent.sharedPath().Join(d.name)
	}
	return d.trail
}

func (a *arrival) isStill(now *meta.Stat) bool {
	src := &a.event.Stat
	isWhole := now.Type() == src.Type() && (!src.IsFile() || now.Size == src.Size)
	return isWhole && (src.IsDir() || now.Mtime == a.event.CopyMtime && (now.ID == a.id || !a.isNative))
}

func (t *Tree) reportArrivals() {
	hasher := digest.NewProver()
	defer hasher.Close()
	for i := 0; i < len(t.arrivals.list) && !t.log.Stopped(); i++ {
		a := &t.arrivals.list[i]
		var err error
		if !t.disk.Pretends() {
			err = t.With(a.path.String(), func(copied fsx.Ref) error { return t.describe(a, copied, hasher) })
		}
		if problem.IsErrno(err, unix.ENOENT, unix.ENOTDIR, unix.ELOOP) {
			err = problem.CopyDisturbed
		}
		if err == nil {
			t.log.Arrive(a.event)
		} else {
			t.log.Fail(problem.Entry("check", fsx.Under(t.places.Root.Path, a.path.String()), err))
		}
	}
	t.arrivals.list = nil
}

// describe adds to an arrival what the source is to be held against.
func (t *Tree) describe(a *arrival, copied fsx.Ref, hasher *digest.Prover) error {
	now, err := copied.Describe()
	if err != nil || !a.isStill(&now) {
		return cmp.Or[error](err, problem.CopyDisturbed)
	}
	xattrs, err := visibleXattrs(copied)
	for _, attr := range xattrs {
		a.event.Xattrs = append(a.event.Xattrs, attr.Name)
	}
	mayBeOld := a.event.WasThere || now.Links > 1 || len(t.references) > 0 // a new name may be a link to an old copy
	if err != nil || !now.IsFile() || !mayBeOld {
		return err
	}
	sum, err := hasher.Prove(t.log.Context(), copied)
	a.event.Proof = (*plan.Hash)(&sum)
	return err
}
