package receive

import (
	"io/fs"

	"ringsync/internal/core/source"
)

// Visit takes steps as they come. It deals with replies first, since they hold memory and credit.
func (r *reader) Visit(v source.Visitor) {
	p, cancelled := r.pass, r.ctx.Done()
	r.visitor = v
	for {
		r.resume(v)
		if s, ok := p.steps.Pop(); ok {
			r.take(s, v)
			continue
		}
		r.flush()
		select {
		case <-p.finished:
			return
		case <-p.steps.Ready():
		case <-r.arrived.Ready():
		case <-cancelled:
			p.abandon()
			cancelled = nil
		}
	}
}

func (r *reader) resume(v source.Visitor) {
	for r.completeOne() {
		v.Resume()
	}
}

// take waits only for a directory that another reader is entering now: steps are taken in order.
func (r *reader) take(s step, v source.Visitor) {
	defer r.pass.release(s.cost, 0)
	if f := s.failure; f != nil && r.ctx.Err() == nil {
		v.Fail(&fs.PathError{Op: f.Op, Path: f.Path, Err: f.Err}, f.Tree)
	}
	taken := &takenStep{node: s.node, visits: s.visits, last: s.last, leaves: s.leaves, holds: 1}
	defer r.letGo(taken)
	n := s.node
	if n == nil {
		return
	}
	if s.listing != nil {
		r.enter(n, s.listing, v)
	}
	<-n.entered

	if taken.mayLinger = r.pass.spareDirs.Add(-1) >= 0; taken.mayLinger {
		r.lingering = taken
	} else {
		r.pass.spareDirs.Add(1)
	}
	for i := 0; i < len(s.entries) && n.dir != nil && !n.ignored && r.ctx.Err() == nil; i++ {
		e := &s.entries[i]
		r.visiting, r.listed = source.Entry{Dir: n.dir, Name: s.names[e.Position], Tree: e.Tree}, &e.Inode
		v.Visit(r.visiting, &e.Inode.Stat)
	}
	r.visiting, r.listed, r.lingering = source.Entry{}, nil, nil
	r.flush()
}

// takenStep is what is left to do of a step. While descriptors allow, that waits
// for the step's requests: until it is Visited, a directory stays open, and a new
// one takes its files in the cheapest way.
type takenStep struct {
	node                 *node
	visits, last, leaves bool
	mayLinger            bool
	holds                int
}

func (r *reader) letGo(s *takenStep) {
	if s.holds--; s.holds > 0 {
		return
	}
	n := s.node
	if s.last {
		n.visits.Add(-1)
	}
	if s.visits && n.visits.Add(-1) == 0 {
		if n.dir != nil {
			r.visitor.Visited(n.dir)
		}
		n.release(r.visitor)
	}
	if s.leaves {
		n.release(r.visitor)
	}
	if s.mayLinger {
		r.pass.spareDirs.Add(1)
	}
	r.pass.finishStep()
}

func (r *reader) enter(n *node, listing *source.Listing, v source.Visitor) {
	defer close(n.entered)
	var parent source.Dir
	if n.parent != nil {
		<-n.parent.entered
		parent = n.parent.dir
	}
	if (parent != nil || n.parent == nil) && r.ctx.Err() == nil {
		listing.Path = n.path()
		n.dir = v.Enter(listing, parent)
		n.ignored = listing.Expect == source.ToIgnore
	}
}

// release drops one hold, and leaves each directory that has none left.
func (n *node) release(v source.Visitor) {
	for ; n != nil && n.holds.Add(-1) == 0; n = n.parent {
		if n.dir != nil {
			v.Leave(n.dir)
		}
	}
}
