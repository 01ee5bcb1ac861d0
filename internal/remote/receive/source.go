// Package receive is a source.Source at the far end of a connection. It believes
// nothing that it can check: names, the selection, the windows, and that each
// reply was asked for.
//
// One goroutine reads the connection and calls Handle, which checks a message and
// queues it. The workers of the sync take it from there, each through a reader.
package receive

import (
	"context"
	"path"
	"sync"

	"ringsync/internal/core/source"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/op/transfer"
	"ringsync/internal/remote/owners"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

// elsewhere marks a device of another machine. Linux uses the low 44 bits of the number.
const elsewhere = 1 << 63

// Options say what the sender has been asked for.
type Options struct {
	// Host comes before the source's paths in messages.
	Host   string
	Select walk.Options
	// Paths is those that Select.List was made from, if it is the receiver's own. A
	// sender that has written the list itself could gain nothing by breaking it.
	Paths      []string
	NumericIDs bool
	// Expected is set if the operands are rsync's, and then stands for Select and Paths.
	Expected *transfer.Expected
	// Several is set for sources that each land under their own name.
	Several []request.Location
	// Confined forbids looking at the paths that the sender names.
	Confined bool
}

// Source serves one task. The context of each of its readers must end with its own.
type Source struct {
	ctx  context.Context
	conn protocol.Conn
	opts Options

	offered chan struct{} // once closed, offer does not change
	offer   *Offer
	owners  owners.Translator
	queries queries
	// aboveListed is the directories that the list only passes through.
	aboveListed map[string]bool

	mu sync.Mutex
	// coming is the walks that have not begun, and current the one whose messages arrive.
	coming  []*pass
	current *pass
	unasked *pass // the first walk, until Walk hands it out
	walked  bool
	inLone  bool
	written []string
}

// New returns a source that has yet to be described.
func New(ctx context.Context, conn protocol.Conn, opts Options) *Source {
	s := &Source{ctx: ctx, conn: conn, opts: opts, offered: make(chan struct{}), aboveListed: map[string]bool{}}
	for _, listed := range opts.Paths {
		for dir := path.Dir(path.Clean("/" + listed)); dir != "/" && !s.aboveListed[dir[1:]]; dir = path.Dir(dir) {
			s.aboveListed[dir[1:]] = true
		}
	}
	if opts.Expected != nil {
		s.opts.Select, s.aboveListed = opts.Expected.Select, opts.Expected.Implied
	} else if !opts.Select.FollowLinks {
		s.unasked = newPass(s)
		s.coming = append(s.coming, s.unasked)
	}
	return s
}

// AwaitOffer must have succeeded before the source is used.
func (s *Source) AwaitOffer() (*Offer, error) {
	select {
	case <-s.offered:
		return s.offer, nil
	case <-s.ctx.Done():
		return nil, s.ctx.Err()
	}
}

// IsOffered belongs to the goroutine that calls Handle.
func (s *Source) IsOffered() bool { return s.offer != nil }

// Handle takes a message from the sender. It waits for nothing but the lookup of an owner.
func (s *Source) Handle(m protocol.Message, cost int) error {
	if offer, isOffer := m.(*protocol.Offer); isOffer != (s.offer == nil) {
		return protocol.Unexpected(m)
	} else if isOffer {
		if err := s.takeTops(offer); err != nil {
			return err
		}
		s.takeOffer(offer)
		return nil
	}
	switch m := m.(type) {
	case *protocol.Owner:
		if s.opts.NumericIDs {
			return nil
		}
		return s.owners.Learn(m)
	case *protocol.Answer:
		s.adopt(m.Inode)
		return s.queries.take(m)
	case *protocol.WalkBegins:
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(s.coming) == 0 {
			return protocol.Unexpected(m)
		}
		s.current, s.coming = s.coming[0], s.coming[1:]
		return nil
	}
	if s.current == nil {
		return protocol.Unexpected(m)
	}
	return s.current.handle(m, cost)
}

func (s *Source) takeOffer(offer *protocol.Offer) {
	s.offer = locate(offer, s.opts.Confined)
	s.adopt(&offer.Root)
	for i := range offer.Lineage {
		s.adoptID(&offer.Lineage[i].ID)
	}
	for _, tree := range offer.Later {
		for i := range tree.Lineage {
			s.adoptID(&tree.Lineage[i].ID)
		}
	}
	if offer.Several != nil {
		for _, where := range offer.Several.Where {
			for i := range where.Lineage {
				s.adoptID(&where.Lineage[i].ID)
			}
		}
	}
	close(s.offered)
}

// mayBe keeps a sender from making the destination itself a symlink, which the next run would follow.
func (s *Source) mayBe(entry *plan.Inode) bool {
	return s.offer.File == "" || entry.Stat.IsFile() || s.opts.Expected != nil && entry.Stat.Type() == s.offer.Found.Lone.Type
}

// adopt puts an inode, which may be nil, in this machine's terms.
func (s *Source) adopt(inode *plan.Inode) {
	if inode != nil {
		s.adoptID(&inode.Stat.ID)
		s.owners.Translate(inode)
	}
}

// adoptID keeps another machine's inode from being taken for one of the destination.
func (s *Source) adoptID(id *meta.ID) {
	if !s.offer.SameKernel {
		id.Dev |= elsewhere
	}
}

// KeepOut names the real paths that followed symlinks must not lead to.
func (s *Source) KeepOut(written []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written = written
}

// Walk starts one pass. The one before must have been closed.
func (s *Source) Walk() (source.Walk, error) {
	s.mu.Lock()
	p, asks := s.unasked, s.unasked == nil
	if asks {
		p = newPass(s)
		s.coming = append(s.coming, p)
	}
	s.unasked, s.walked = nil, true
	written := s.written
	s.mu.Unlock()
	if asks {
		s.conn.Send(&protocol.Walk{Written: written, InLone: s.inLone})
	}
	return p, nil
}

func (s *Source) hasWalked() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.walked
}

// Spell returns a path as the user would write it.
func (s *Source) Spell(tree int, path string) string {
	if tops := s.opts.Select.Tops; tops != nil {
		return s.opts.Host + tops.Spell(path)
	}
	root := s.offer.Dir
	if found := s.offer.Found; found != nil && tree < len(found.Trees) {
		root = found.Trees[tree].Root
	}
	return s.opts.Host + fsx.Under(root, path)
}
