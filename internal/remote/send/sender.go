// Package send serves a source on this machine to a receiver on another. It streams
// listings without waiting to be asked, and serves only what it has listed.
package send

import (
	"context"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/digest"
	"ringsync/internal/core/job"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/op/transfer"
	"ringsync/internal/remote/owners"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// Options describe what is served.
type Options struct {
	// Dir is the source's directory, and Spelled the same for messages. File is set if the source is one file in it.
	Dir, Spelled, File string
	// Select is the user's selection. Walked may narrow it for the walks.
	Select, Walked walk.Options
	Jobs           int
	NumericIDs     bool
	// Sums puts the hash of each file in the listings, and FromDevice reads past the cache for it.
	Sums, FromDevice bool
	Hash             digest.Algorithm
	// Omit is files that are named in the listings, and not described.
	Omit request.PathSet

	// Operands is set if they are rsync's, and then stands for Dir and the selections.
	Operands *transfer.Sources
	// Atimes puts the access times of files in the listings.
	Atimes bool
	// Remover, if set, lets the receiver have entries removed that it has copied. The sender closes it.
	Remover Remover

	Standing job.Standing

	// ReadOnce, Skip and MayDelete are as in job.Env.
	ReadOnce  *source.ReadOnce
	Skip      func(*source.Listing) bool
	MayDelete func(source.Source) bool
}

// Sender serves one task.
type Sender struct {
	opts    Options
	local   *source.Local
	offer   protocol.Offer
	real    string   // the path of the source's directory
	roots   []string // those of rsync's trees, or of several sources
	mounts  fsx.Mounts
	signed  int // that directory, open; -1 if it cannot be read
	namer   *owners.Namer
	written atomic.Pointer[[]string]

	// These are set by WalkAhead. The pass is nil again once it has been taken up.
	ahead      *pass
	aheadSince time.Time
	owners     *backlog

	conn         protocol.Conn
	ctx          context.Context
	cancel       context.CancelFunc
	inLone       bool
	control      chan protocol.Message // walks and queries, which are dealt with in order
	controlBytes atomic.Int64
	pass         atomic.Pointer[pass]
	running      sync.WaitGroup
}

// Open checks the source and sends nothing, so it can come before a login. Close must follow.
func Open(opts Options) (s *Sender, err error) {
	if !opts.Hash.IsKnown() {
		return nil, problem.At(problem.UnknownHash, opts.Hash.String())
	}
	s = &Sender{opts: opts, mounts: fsx.ReadMounts(), cancel: func() {}, control: make(chan protocol.Message, 2*protocol.MaxOpen)}
	pair := operand.Pair{SrcName: opts.File}
	if s.opts.Select, err = pair.Narrow(opts.Select); err != nil {
		return nil, err
	}
	if s.opts.Walked, err = pair.Narrow(opts.Walked); err != nil {
		return nil, err
	}
	if err := s.openLocal(); err != nil {
		return nil, err
	}
	if err := s.describe(); err != nil {
		s.local.Close()
		return nil, &fs.PathError{Op: "open source", Path: s.opts.Spelled, Err: err}
	}
	s.sign()
	if !opts.NumericIDs {
		s.namer = owners.NewNamer()
	}
	return s, nil
}

func (s *Sender) openLocal() error {
	opts := &s.opts
	reading := source.Options{Root: opts.Dir, Select: opts.Walked}
	if opts.Operands != nil {
		reading = opts.Operands.Options()
		opts.Dir, opts.Select = reading.Root, reading.Select
	}
	reading.Xattrs, reading.FromDevice, reading.Hash, reading.ReadOnce = true, opts.FromDevice, opts.Hash, opts.ReadOnce
	if s.followsLinks() {
		reading.Written = s.isWritten
	}
	local, err := source.Open(reading)
	if err == nil {
		if s.local != nil {
			s.local.Close()
		}
		s.local = local
	}
	return err
}

// followsLinks is true of rsync's operands too, which are followed as they are spelled.
func (s *Sender) followsLinks() bool { return s.opts.Select.FollowLinks || s.opts.Operands != nil }

// CountAhead puts the totals in a meter, by a walk of its own. It must be called before Start, and returns at once.
func (s *Sender) CountAhead(ctx context.Context, meter *event.Meter) {
	go job.CountAhead(ctx, meter, s.opts.Dir, s.opts.Select)
}

func (s *Sender) describe() (err error) {
	const namesInOffer = 32
	o := &s.offer
	o.Dir, o.File, o.Kernel, o.TopIsAll = s.opts.Spelled, s.opts.File, fsx.KernelID(), true
	o.Standing = s.opts.Standing
	if o.Root.Stat, err = s.local.Look("."); err != nil {
		return err
	}
	if s.real, err = operand.Real(s.opts.Dir); err != nil {
		return err
	}
	o.WorkDir, _ = unix.Getwd() // the receiver checks where the path leads
	o.Absolute = o.Path(o.Dir)
	_, o.Name = filepath.Split(s.real)
	o.Lineage, o.Signature = operand.Lineage(s.real), operand.SignatureOf(fsx.Path(s.real))
	if s.opts.Operands != nil {
		o.Found, o.TopIsAll = &s.opts.Operands.Found, false
		return s.describeTrees()
	}
	if s.opts.Select.Tops != nil {
		s.describeTops()
		return nil
	}
	if o.File != "" {
		return nil
	}
	for name, err := range s.selectedNames(".") {
		if err != nil && (s.opts.Select.List == nil || err != unix.EACCES) { // a list needs no listing
			return err
		}
		if o.TopIsAll = err == nil && len(o.Top) < namesInOffer; !o.TopIsAll {
			break
		}
		o.Top = append(o.Top, name)
	}
	return nil
}

// describeTrees tells where the trees after the first lie, since any of them could be in the destination.
func (s *Sender) describeTrees() error {
	told := map[meta.ID]bool{}
	s.roots = []string{s.real}
	for _, tree := range s.opts.Select.Merge {
		root, err := operand.Real(tree.Root)
		if err != nil {
			return err
		}
		marks := operand.Lineage(root)
		if known := slices.IndexFunc(marks, func(mark operand.Mark) bool { return told[mark.ID] }); known >= 0 {
			marks = marks[:max(known, 1)]
		}
		for _, mark := range marks {
			told[mark.ID] = mark.ID != meta.ID{}
		}
		s.roots = append(s.roots, root)
		s.offer.Later = append(s.offer.Later, protocol.Whereabouts{Spot: s.mounts.SpotOf(root), Lineage: marks})
	}
	return nil
}

func (s *Sender) sign() {
	s.offer.Spot, s.offer.Sign = s.mounts.SpotOf(s.real), rand.Int64N(1<<62)
	s.signed, _ = fsx.Open(unix.AT_FDCWD, s.opts.Dir, unix.O_RDONLY|unix.O_DIRECTORY, 0, true)
	fsx.MarkByte(s.signed, s.offer.Sign)
}

// isWritten is false of a source that lies in the destination, since the receiver keeps out of that.
func (s *Sender) isWritten(realPath string) bool {
	return slices.ContainsFunc(*s.written.Load(), func(dir string) bool {
		return s.holds(dir, realPath) && !slices.ContainsFunc(s.roots, func(root string) bool {
			return s.holds(root, realPath) && !s.holds(root, dir) && s.holds(dir, root)
		})
	})
}

func (s *Sender) holds(dir, realPath string) bool {
	return slices.ContainsFunc(s.mounts.Aliases(realPath), func(alias string) bool {
		_, inside := fsx.Within(dir, alias)
		return inside
	})
}

// Start sends the offer. The first walk follows unasked, which saves a round trip.
func (s *Sender) Start(ctx context.Context, conn protocol.Conn) {
	if s.conn = conn; s.ctx == nil {
		s.ctx, s.cancel = context.WithCancel(ctx)
	}
	s.running.Go(func() {
		s.sendOffer()
		for {
			select {
			case m := <-s.control:
				s.controlBytes.Add(-int64(protocol.Encode(m).Cost()))
				s.obey(m)
			case <-s.ctx.Done():
				s.pass.Load().end()
				return
			}
		}
	})
}

func (s *Sender) obey(m protocol.Message) {
	switch m := m.(type) {
	case *protocol.Query:
		s.answer(m)
	case *protocol.Walk:
		s.pass.Load().end()
		s.written.Store(&m.Written)
		p := newPass(s)
		var err error
		if found := s.offer.Found; m.InLone && !s.inLone && found != nil && found.Lone.Type == meta.Directory && found.Lone.Name != "." {
			s.inLone = true
			if err = s.opts.Operands.EnterLone(); err == nil {
				err = s.openLocal()
			}
		}
		s.pass.Store(p)
		s.conn.Send(&protocol.WalkBegins{})
		p.start(err)
	}
}

// Handle takes a message from the receiver. It never waits.
func (s *Sender) Handle(m protocol.Message) error {
	switch m.(type) {
	case *protocol.Walk, *protocol.Query:
		const mostBytes = 4 * wire.MaxMessage
		if len(s.control) == cap(s.control) || s.controlBytes.Add(int64(protocol.Encode(m).Cost())) > mostBytes {
			return wire.Malformed("too many queries at once")
		}
		s.control <- m
		return nil
	}
	if p := s.pass.Load(); p != nil {
		return p.handle(m)
	}
	return protocol.Unexpected(m)
}

// Close returns when nothing more will be sent.
func (s *Sender) Close() {
	s.cancel()
	s.running.Wait()
	s.ahead.end()
	s.local.Close()
	if s.opts.Remover != nil {
		s.opts.Remover.Close()
	}
	if s.signed >= 0 {
		fsx.Close(s.signed)
	}
}

// ready sends the names of an inode's owners, or says why it cannot be sent.
func (s *Sender) ready(inode *plan.Inode) error {
	if protocol.XattrBytes(inode) > protocol.MaxXattrBytes {
		return os.NewSyscallError("send xattrs of", unix.E2BIG)
	}
	s.namer.Name(s.sendOwner, inode)
	return nil
}
