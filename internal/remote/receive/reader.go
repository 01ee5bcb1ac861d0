package receive

import (
	"context"

	"ringsync/internal/core/source"
	"ringsync/internal/model/plan"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/queue"
)

// Requests go in batches, each of which one of the sender's goroutines serves.
const (
	requestsPerBatch = 128
	bytesPerBatch    = 1 << 20
)

// reader is one goroutine's source.Reader.
type reader struct {
	ctx    context.Context
	pass   *pass
	onCopy func(bytes int)

	visitor   source.Visitor
	lingering *takenStep // waits for the requests that are made now
	visiting  source.Entry
	listed    *plan.Inode // what the listing said of it

	batch      []*pending // not sent yet; all in one directory
	batchBytes int64
	open       int // requests that are not complete
	arrived    *queue.Queue[arrival]
	spare      []*incoming
	buffer     []byte

	// unsummed is fetches whose basis is yet to be read, and sumsOut the bytes of the sums of those that are under way.
	unsummed []*pending
	sumsOut  int
}

// Learn answers from the listing if it can.
func (r *reader) Learn(req *source.Request) {
	req.Result = source.Result{}
	if !req.Refresh && req.Entry == r.visiting && req.Inode.Stat == r.listed.Stat && req.Want&^r.listed.Known == 0 {
		takeFacts(req, r.listed)
		req.Done()
		return
	}
	r.enqueue(r.newRequest(req, protocol.Request{}))
}

// takeFacts keeps the facts that the request has already, unless it wants a fresh look.
func takeFacts(req *source.Request, learned *plan.Inode) {
	inode := &req.Inode
	if req.Refresh {
		*inode = *learned
		return
	}
	if learned.Known&plan.Xattrs != 0 {
		inode.Xattrs = learned.Xattrs
	}
	if learned.Known&plan.LinkTarget != 0 {
		inode.LinkTarget = learned.LinkTarget
	}
	if learned.Known&plan.Sum != 0 {
		inode.Sum, inode.Stat.Atime = learned.Sum, learned.Stat.Atime
	}
	inode.Known |= learned.Known
}

func (r *reader) Fetch(req *source.Request) {
	req.Result = source.Result{}
	item := protocol.Request{Open: true, Content: req.Target.WantsBytes(), ReadHoles: req.DistrustHoles}
	if item.Content && !req.NoBasis && req.Inode.Stat.Size >= worthBasis && req.Target.HasBasis() {
		r.unsummed = append(r.unsummed, r.newRequest(req, item))
		return
	}
	r.enqueue(r.newRequest(req, item))
}

func (r *reader) newRequest(req *source.Request, item protocol.Request) *pending {
	item.Name = req.Entry.Name
	item.Xattrs, item.LinkTarget, item.Sum = req.Want&plan.Xattrs != 0, req.Want&plan.LinkTarget != 0, req.Want&plan.Sum != 0
	r.open++
	if r.lingering != nil {
		r.lingering.holds++
	}
	return &pending{reader: r, req: req, item: item, step: r.lingering}
}

func (r *reader) enqueue(one *pending) {
	if len(r.batch) > 0 && r.batch[0].req.Entry.Dir != one.req.Entry.Dir {
		r.sendBatch()
	}
	r.batch = append(r.batch, one)
	if one.item.Content || one.item.Sum {
		r.batchBytes += min(one.req.Inode.Stat.Size, bytesPerBatch)
	}
	if one.item.Basis != nil {
		r.batchBytes += int64(len(one.item.Basis.Sums))
	}
	if len(r.batch) >= requestsPerBatch || r.batchBytes >= bytesPerBatch {
		r.sendBatch()
	}
}

// flush sends what can be sent. It comes before every wait.
func (r *reader) flush() {
	for len(r.unsummed) > 0 && r.sumsOut < mostSumsOut {
		one := r.unsummed[0]
		r.unsummed = r.unsummed[1:]
		r.describeBasis(one)
		r.enqueue(one)
	}
	r.sendBatch()
}

func (r *reader) sendBatch() {
	if len(r.batch) == 0 {
		return
	}
	m := &protocol.Requests{Dir: r.batch[0].req.Entry.Dir.Path(), Items: make([]protocol.Request, len(r.batch))}
	for i, one := range r.batch {
		m.Items[i] = one.item
	}
	if r.pass.register(r.batch, m) {
		r.pass.source.conn.Send(m)
	}
	r.batch, r.batchBytes = r.batch[:0], 0
}

// Drain completes only one request, since each file that has arrived holds a descriptor until its owner acts.
func (r *reader) Drain() {
	for r.open > 0 && !r.completeOne() {
		r.flush()
		select {
		case <-r.arrived.Ready():
		case <-r.ctx.Done():
			r.pass.abandon()
		}
	}
}

func (r *reader) Close() error {
	for r.open > 0 {
		r.Drain()
	}
	return nil
}

// completeOne deals with what has arrived, up to the end of one request. It does not wait for more.
func (r *reader) completeOne() bool {
	for {
		a, ok := r.arrived.Pop()
		if !ok {
			return false
		}
		ended := r.receive(a)
		r.pass.source.conn.Recycle(a.message)
		r.pass.release(0, a.cost)
		if ended {
			r.open--
			a.pending.req.Done()
			if a.pending.step != nil {
				r.letGo(a.pending.step)
			}
			return true
		}
	}
}
