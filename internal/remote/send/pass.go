package send

import (
	"context"
	"hash/maphash"
	"io/fs"
	"sync"
	"sync/atomic"

	"ringsync/internal/core/source"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/queue"
	"ringsync/internal/remote/wire"
	"ringsync/internal/sys/fsx"
)

// pass is one walk, and the requests for what it has listed.
type pass struct {
	sender           *Sender
	ctx              context.Context
	cancel           context.CancelFunc
	walk             source.Walk
	running          sync.WaitGroup
	listing, content *window
	backlog          *backlog // of a walk that began before the login
	requests         *queue.Queue[*protocol.Requests]

	seed maphash.Seed
	mu   sync.Mutex
	// listed is by the hash of a directory's path. No name is kept, so a file takes 14 bytes.
	listed map[uint64]protocol.NameIndex
	// trees has the entries that are not the first tree's. The receiver has no say in that, or it could ask for a hidden namesake.
	trees         map[uint64]int
	waiting, held int          // requests, and the bytes of their paths and sums
	encoding      atomic.Int64 // files that have a basis, and are being sent
	sending       map[uint64]*stream
}

func newPass(s *Sender) *pass {
	p := &pass{
		sender: s, requests: queue.New[*protocol.Requests](), seed: maphash.MakeSeed(),
		listed: map[uint64]protocol.NameIndex{}, trees: map[uint64]int{}, sending: map[uint64]*stream{},
	}
	p.ctx, p.cancel = context.WithCancel(s.ctx)
	p.listing, p.content = newWindow(p.ctx, s.conn, protocol.ListingWindow), newWindow(p.ctx, s.conn, protocol.ContentWindow)
	return p
}

// start is given the reason why there can be no walk, if there is one.
func (p *pass) start(err error) {
	if err == nil {
		p.walk, err = p.sender.local.Walk()
	}
	if err != nil {
		p.running.Go(func() {
			(&lister{pass: p}).Fail(&fs.PathError{Op: "open", Path: ".", Err: err}, 0)
			p.list(&protocol.WalkEnds{})
		})
		return
	}
	const descriptorsPerJob = 8 // for its lister and its server
	var listers sync.WaitGroup
	numbers := &atomic.Uint64{}
	for i := range fsx.FitJobs(p.sender.opts.Jobs, descriptorsPerJob) {
		listers.Go(func() {
			if i >= listersDuringLogin() && !p.backlog.await() {
				return
			}
			reader := p.walk.NewReader(p.ctx, nil)
			defer reader.Close()
			reader.Visit(&lister{pass: p, reader: reader, numbers: numbers})
		})
		p.running.Go(p.serveRequests)
	}
	p.running.Go(func() {
		listers.Wait()
		p.list(&protocol.WalkEnds{})
	})
}

// end may be called on nil.
func (p *pass) end() {
	if p == nil {
		return
	}
	p.cancel()
	p.running.Wait()
	if p.walk != nil {
		p.walk.Close()
	}
}

func (p *pass) noteListed(dir string, names protocol.NameIndex) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listed[maphash.String(p.seed, dir)] = names
}

func (p *pass) listedIn(dir string) (names protocol.NameIndex, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	names, found = p.listed[maphash.String(p.seed, dir)]
	return names, found
}

func (p *pass) noteTree(dir string, entry source.Entry) {
	if entry.Tree > 0 && p.sender.opts.Operands != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.trees[maphash.String(p.seed, dir+"/"+entry.Name)] = entry.Tree
	}
}

func (p *pass) entry(dir, name string) source.Entry {
	entry := source.Entry{Dir: dirPath(dir), Name: name}
	if tops := p.sender.opts.Select.Tops; tops != nil {
		top, _ := tops.Of(fsx.Join(dir, name))
		entry.Tree = top.Tree
	} else if p.sender.opts.Operands != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		entry.Tree = p.trees[maphash.String(p.seed, dir+"/"+name)]
	}
	return entry
}

func (p *pass) handle(m protocol.Message) error {
	switch m := m.(type) {
	case *protocol.Requests:
		return p.accept(m)
	case *protocol.Credit:
		p.listing.grant(m.Listing)
		p.content.grant(m.Content)
	case *protocol.Abort:
		p.mu.Lock()
		defer p.mu.Unlock()
		if s := p.sending[m.Request]; s != nil {
			s.abort()
		}
	case *protocol.Sums:
		p.mu.Lock()
		defer p.mu.Unlock()
		if s := p.sending[m.Request]; s != nil { // otherwise it has failed meanwhile
			return s.takeSums(m.Sums)
		}
	default:
		return protocol.Unexpected(m)
	}
	return nil
}

func (p *pass) accept(m *protocol.Requests) error {
	names, _ := p.listedIn(m.Dir)
	for _, item := range m.Items {
		if _, listed := names.Find(item.Name); !listed {
			return wire.Malformed("it asked for an entry that was not listed")
		}
	}
	if len(m.Items) == 0 || !p.count(m, 1) {
		return wire.Malformed("too many requests at once, or none")
	}
	p.requests.Push(m)
	return nil
}

// count adds requests to those that wait, or takes them away, and reports whether they are within the limits.
func (p *pass) count(m *protocol.Requests, sign int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting, p.held = p.waiting+sign*len(m.Items), p.held+sign*len(m.Dir)
	for _, item := range m.Items {
		if item.Basis != nil {
			p.held += sign * len(item.Basis.Sums)
		}
	}
	return p.waiting <= protocol.MaxRequests && p.held <= protocol.MaxHeld
}
