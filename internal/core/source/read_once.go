package source

import (
	"sync"
	"sync/atomic"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
)

// ReadOnce lets runs that copy one source to several destinations read each file once.
//
// The first run that needs a file claims it, and hashes it as it reads. Another run waits
// for that, and then reads the first one's copy. It trusts only the hash: if the copy is
// gone or wrong, it turns to the source. So a destination that fails harms no other.
//
// Each run has a ReadOnce of its own, for all its tries.
type ReadOnce struct {
	*readings
	hasTurn atomic.Bool // to fetch from a far source
}

// readings is what the runs have in common.
type readings struct {
	others int // runs, beside the one that has a claim

	mu    sync.Mutex
	files map[meta.ID]*reading
	// isTaken says that some run has its turn. changed tells of that, and of each file.
	isTaken bool
	changed *sync.Cond
	// farBytes is how many have come to runs in their turns.
	farBytes atomic.Int64
}

// NewReadOnce returns what makes one for each of that many runs. They must all use one kind of hash.
func NewReadOnce(runs int) (forRun func() *ReadOnce) {
	s := &readings{others: runs - 1, files: map[meta.ID]*reading{}}
	s.changed = sync.NewCond(&s.mu)
	return func() *ReadOnce { return &ReadOnce{readings: s} }
}

// A Lender is a Target whose content other runs can read.
type Lender interface {
	// Lend comes once the file is filled. open works on any goroutine, before and after the file has its name.
	Lend() (open func() (fd int, err error))
}

// reading is one run's reading of a file. The rest may be read once done is closed.
type reading struct {
	id      meta.ID
	done    chan struct{}
	fetched int // by other runs; ReadOnce.mu guards it

	ok    bool
	inode plan.Inode
	open  func() (int, error) // nil if it was only hashed
}

func (e *reading) willDo(st *meta.Stat, needsBytes bool) bool {
	return e.ok && e.inode.Stat.ID == st.ID && e.inode.Stat.Steady(st) && (e.open != nil || !needsBytes)
}

func (e *reading) hasEnded() bool {
	select {
	case <-e.done:
		return true
	default:
		return false
	}
}

// find returns a reading of the file that is under way or will do. Failing that, it
// returns a claim if the caller can make one, and the caller must end that.
func (s *ReadOnce) find(st *meta.Stat, needsBytes, mayClaim bool) (found, claim *reading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch e := s.files[st.ID]; {
	case e == nil:
	case !e.hasEnded():
		return e, nil
	case e.willDo(st, needsBytes):
		return e, nil
	}
	if mayClaim {
		claim = &reading{id: st.ID, done: make(chan struct{})}
		s.files[st.ID] = claim
	}
	return nil, claim
}

// noteFetched forgets a file that every run has had.
func (s *ReadOnce) noteFetched(e *reading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.fetched++; e.fetched == s.others && s.files[e.id] == e {
		delete(s.files, e.id)
	}
}

// end takes nil for an inode that could not be read, and for a target that there is not.
func (e *reading) end(inode *plan.Inode, target Lender) {
	if e.ok = inode != nil; e.ok {
		e.inode = *inode
	}
	if e.ok && target != nil {
		e.open = target.Lend()
	}
	close(e.done)
}

// awaitOthers is ReadOnce.find, and waits while another run is reading the file.
func (r *reader) awaitOthers(st *meta.Stat, needsBytes, mayClaim bool) (found, claim *reading) {
	once := r.local.opts.ReadOnce
	for once != nil && st.Size > 0 && r.ctx.Err() == nil {
		if found, claim = once.find(st, needsBytes, mayClaim); found == nil {
			return nil, claim
		}
		if !found.hasEnded() {
			r.endClaims() // or two runs could wait for each other
		}
		select {
		case <-found.done:
			if found.willDo(st, needsBytes) {
				return found, nil
			}
		case <-r.ctx.Done():
		}
	}
	return nil, nil
}

func (r *reader) endClaims() {
	for r.claims > 0 {
		r.Drain()
	}
}

// openOnce is openSource, but opens another run's copy if it can, and otherwise claims the file.
func (r *reader) openOnce(f *fetch) error {
	req := f.req
	if r.local.opts.ReadOnce == nil || req.learned.readsItself || req.DistrustHoles || req.Stream == nil && (req.Target == nil || !req.Target.WantsBytes()) {
		return r.openSource(f)
	}
	if req.Inode.Stat.Size == 0 { // it may not have been looked at
		if err := r.openSource(f); err != nil {
			return err
		}
	}
	_, lends := req.Target.(Lender)
	found, claim := r.awaitOthers(&req.Inode.Stat, true, lends)
	if f.claim = claim; claim != nil {
		r.claims++
		req.Want |= plan.Sum
	}
	if found != nil {
		r.borrow(f, found)
	}
	if f.src < 0 {
		return r.openSource(f)
	}
	return nil
}

func (r *reader) borrow(f *fetch, found *reading) {
	r.local.opts.ReadOnce.noteFetched(found)
	if f.req.Want&^found.inode.Known != 0 {
		return
	}
	fd, err := found.open()
	if err != nil {
		return
	}
	if f.src >= 0 {
		fsx.Close(f.src)
	}
	f.src, f.borrowed = fd, found
	f.req.Inode, f.req.Result.Size = found.inode, found.inode.Stat.Size
	f.req.Want |= plan.Sum
}

// checkBorrowed is check for bytes that came from another run's copy.
func (r *reader) checkBorrowed(f *fetch) (sourceErr, targetErr error) {
	err := f.result.Err
	if err != nil && !isSourceError(err) && !f.direct {
		return nil, err
	}
	if err != nil || f.patched+f.result.Bytes < totalLength(f.ranges) || r.takeHash(f) != nil || f.req.Inode.Sum != f.borrowed.inode.Sum {
		f.req.learned.readsItself = true
		return ErrAgain, nil
	}
	return nil, nil
}

func (r *reader) endClaim(f *fetch) {
	r.claims--
	if result := &f.req.Result; result.Err != nil || result.TargetErr != nil {
		f.claim.end(nil, nil)
		return
	}
	lender, _ := f.req.Target.(Lender)
	f.claim.end(&f.req.Inode, lender)
}

// hashOnce is hash, unless another run has the answer.
func (r *reader) hashOnce(inode *plan.Inode, ref fsx.Ref) error {
	found, claim := r.awaitOthers(&inode.Stat, false, true)
	if found != nil {
		inode.Sum = found.inode.Sum
		return nil
	}
	err := r.hash(inode, ref)
	if claim != nil && err == nil {
		claim.end(inode, nil)
	} else if claim != nil {
		claim.end(nil, nil)
	}
	return err
}
