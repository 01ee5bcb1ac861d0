package source

import (
	"cmp"
	"context"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

// FetchOnce does for a source at the far end of a connection what opts.ReadOnce does for a local one.
// The rest of opts says how another run's copy is read.
//
// A far reader that waits holds up its whole connection, so two runs must never wait for each
// other. Hence one run at a time fetches, and that one waits for nobody. It keeps its
// turn when its link drops, since it has the partial file that another would have to begin again.
func FetchOnce(far Source, opts Options) Source {
	if opts.ReadOnce == nil {
		return far
	}
	return &onceSource{far, &Local{opts: opts, root: -1}}
}

type onceSource struct {
	Source
	copies *Local // has no tree: it reads only what is lent
}

func (s *onceSource) Walk() (Walk, error) {
	far, err := s.Source.Walk()
	if err != nil {
		return nil, err
	}
	return &onceWalk{far, s.copies, s.copies.opts.ReadOnce}, nil
}

type onceWalk struct {
	far    Walk
	copies *Local
	once   *ReadOnce
}

func (w *onceWalk) NewReader(ctx context.Context, onCopy func(bytes int)) Reader {
	copier := (&localWalk{local: w.copies}).newReader(ctx, onCopy)
	forget := context.AfterFunc(ctx, func() { w.once.change(func() {}) })
	far := w.far.NewReader(ctx, func(bytes int) {
		if w.once.hasTurn.Load() {
			w.once.farBytes.Add(int64(bytes))
		}
		if onCopy != nil {
			onCopy(bytes)
		}
	})
	return &onceReader{Reader: far, walk: w, copier: copier, forget: forget}
}

func (w *onceWalk) Close() { w.far.Close() }

// End lets another run fetch. It follows the last try of a run. s may be nil.
func (s *ReadOnce) End() {
	if s != nil && s.hasTurn.Load() {
		s.change(func() { s.isTaken = false })
	}
}

// Awaited returns how many bytes have come to the runs that had their turn before this one. s may be nil.
func (s *ReadOnce) Awaited() int64 {
	if s == nil || s.hasTurn.Load() {
		return 0
	}
	return s.farBytes.Load()
}

// await returns another run's copy of a file. If it returns none, this run may fetch, or ctx has ended.
func (w *onceWalk) await(ctx context.Context, st *meta.Stat) *reading {
	once := w.once
	once.mu.Lock()
	defer once.mu.Unlock()
	for ; ctx.Err() == nil; once.changed.Wait() {
		if found := once.files[st.ID]; found != nil && found.willDo(st, true) {
			return found
		}
		if !once.isTaken || once.hasTurn.Load() {
			once.isTaken = true
			once.hasTurn.Store(true)
			break
		}
	}
	return nil
}

func (s *ReadOnce) change(apply func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	apply()
	s.changed.Broadcast()
}

type onceReader struct {
	Reader
	walk   *onceWalk
	copier *reader
	forget func() bool
}

func (r *onceReader) Fetch(req *Request) {
	lender, lends := req.Target.(Lender)
	if !lends || !req.Target.WantsBytes() || req.Inode.Stat.Size == 0 || req.learned.readsItself || req.DistrustHoles {
		r.Reader.Fetch(req)
		return
	}
	if found := r.walk.await(r.copier.ctx, &req.Inode.Stat); found != nil && r.copy(req, found) {
		return
	}
	once, done := r.walk.once, req.Done
	req.Want |= plan.Sum
	req.Done = func() {
		if req.Result.Err == nil && req.Result.TargetErr == nil {
			fetched := &reading{id: req.Inode.Stat.ID, done: make(chan struct{})}
			fetched.end(&req.Inode, lender)
			once.change(func() { once.files[fetched.id] = fetched })
		}
		req.Done = done
		done()
	}
	r.Reader.Fetch(req)
}

// copy completes the request, unless the other run's copy cannot be opened.
func (r *onceReader) copy(req *Request, found *reading) bool {
	req.Result = Result{}
	f := r.copier.newFetch(req)
	if r.copier.borrow(f, found); f.borrowed == nil {
		return false
	}
	r.copier.fetchOpened(f)
	r.copier.Drain()
	return true
}

func (r *onceReader) Close() error {
	defer r.forget()
	return cmp.Or(r.copier.Close(), r.Reader.Close())
}
