package send

import (
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"ringsync/internal/core/source"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/ignore"
)

// A part of a listing is sent when it reaches one of these, so that the receiver can start on it.
const (
	entriesPerPart = 256
	xattrsPerPart  = 64 << 10
	hashedPerPart  = 8 << 20
)

// lister is one goroutine's visitor. It turns the walk into messages.
type lister struct {
	pass    *pass
	reader  source.Reader
	numbers *atomic.Uint64
	request source.Request
	spare   []protocol.Entry // room from a directory that has been listed
}

// directory gathers the next part of a listing. A small one goes in a single message.
type directory struct {
	path  string // until its own entries are listed
	names protocol.NameIndex

	mu             sync.Mutex
	part           protocol.Listing
	xattrs, hashed int64 // bytes that the part stands for
}

func (d *directory) Path() string { return d.path }

// flush needs d.mu.
func (l *lister) flush(d *directory) {
	l.pass.list(&d.part)
	d.part, d.xattrs, d.hashed = protocol.Listing{Dir: d.part.Dir, Entries: d.part.Entries[:0]}, 0, 0
}

func (l *lister) Enter(listing *source.Listing, above source.Dir) source.Dir {
	s := l.pass.sender
	if s.opts.Skip != nil && s.opts.Skip(listing) {
		return nil
	}
	if err := s.ready(&listing.Inode); err != nil {
		l.Fail(&fs.PathError{Op: "read", Path: listing.Path, Err: err}, listing.Tree)
		return nil
	}
	names := slices.AppendSeq(make([]string, 0, listing.Files), listing.Entries.Selected())
	subdirs := len(names) - listing.Files
	names = names[:subdirs+len(slices.DeleteFunc(names[subdirs:], isTooLong))]
	index, distinct := protocol.IndexNames(names)
	if !distinct { // a directory that changes while it is read can show a name twice
		l.Fail(&fs.PathError{Op: "list", Path: listing.Path, Err: problem.Changing}, listing.Tree)
		return nil
	}
	d := &directory{path: listing.Path, names: index}
	l.pass.noteListed(d.path, index)
	head := &protocol.Head{
		Inode: listing.Inode, Subdirs: subdirs, Coverage: listing.Coverage, Tree: listing.Tree, Implied: listing.Implied, NewDevice: listing.NewDevice,
		HasCtime: listing.HasCtime, IsLocal: listing.IsLocal, Modeless: listing.Modeless, OnCard: listing.OnCard,
		IsEmpty: listing.Coverage <= source.Listed && listing.Entries.IsEmpty(),
		Rules:   ignore.FoundIn(listing.Rules, listing.Path),
	}
	if parent, ok := above.(*directory); ok {
		head.Parent = l.announce(parent)
		head.Position, _ = parent.names.Find(listing.Name)
	}

	d.part = protocol.Listing{Dir: l.numbers.Add(1), Head: head}
	for i, chunk := range protocol.Chunks(names) {
		if i > 0 {
			l.flush(d)
		}
		d.part.Names = chunk
	}
	d.part.NamesEnd = true
	return d
}

// isTooLong is true only of a name from a list. No filesystem has it, so the walk reports it.
func isTooLong(name string) bool { return len(name) > protocol.MaxName }

// announce sends a directory's names if they are still held back, and returns its number.
func (l *lister) announce(d *directory) uint64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.part.NamesEnd {
		l.flush(d)
	}
	return d.part.Dir
}

// Visit adds the facts that a comparison will want, which saves a round trip for
// each file. One that cannot be learned is left out; the receiver then asks, and is told why.
func (l *lister) Visit(entry source.Entry, st *meta.Stat) {
	d, s, req := entry.Dir.(*directory), l.pass.sender, &l.request
	if s.opts.Omit != "" && s.opts.Omit.Has(fsx.Join(d.path, entry.Name)) {
		return
	}
	*req = source.Request{Entry: entry, Inode: plan.Inode{Stat: *st}, Want: cheapFacts(st), Done: func() {}}
	hashes := s.opts.Sums && st.IsFile() && st.Size < hashedPerPart // a larger one is worth a round trip, as its copy may be missing
	if hashes {
		req.Want |= plan.Sum
	}
	l.reader.Learn(req)
	if err := s.ready(&req.Inode); err != nil {
		l.Fail(&fs.PathError{Op: "read", Path: fsx.Join(d.path, entry.Name), Err: err}, entry.Tree)
		return
	}
	if st.IsFile() && !s.opts.Atimes { // it would double the size of a listing, and comes with the content anyway
		req.Inode.Stat.Atime = st.Mtime
	}
	position, _ := d.names.Find(entry.Name)
	l.pass.noteTree(d.path, entry)

	d.mu.Lock()
	defer d.mu.Unlock()
	if d.part.Entries == nil {
		d.part.Entries, l.spare = l.spare, nil
	}
	d.part.Entries = append(d.part.Entries, protocol.Entry{Position: int64(position), Tree: entry.Tree, Inode: req.Inode})
	d.xattrs += int64(protocol.XattrBytes(&req.Inode))
	if hashes {
		d.hashed += st.Size
	}
	if len(d.part.Entries) >= entriesPerPart || d.xattrs >= xattrsPerPart || d.hashed >= hashedPerPart {
		l.flush(d)
	}
}

func cheapFacts(st *meta.Stat) plan.Fact {
	if st.Type() == meta.Symlink {
		return plan.Xattrs | plan.LinkTarget
	}
	return plan.Xattrs
}

func (l *lister) Visited(dir source.Dir) {
	d := dir.(*directory)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.part.Last = true
	l.flush(d)
	if cap(d.part.Entries) > cap(l.spare) {
		l.spare = d.part.Entries
	}
	d.path, d.part.Entries = "", nil
}

func (l *lister) Leave(dir source.Dir) {
	l.pass.list(&protocol.Leave{Dir: dir.(*directory).part.Dir})
}

func (l *lister) Fail(err *fs.PathError, tree int) {
	op := err.Op
	if op == "open" && l.pass.sender.opts.Operands != nil { // rsync has other words for a directory, and only this machine can tell one
		op = "list"
	}
	names := strings.Split(err.Path, "/")
	for i, name := range names {
		names[i] = name[:min(len(name), protocol.MaxName)]
	}
	l.pass.list(&protocol.WalkFailure{Op: op, Path: strings.Join(names, "/"), Tree: tree, Err: err.Err})
}

func (*lister) Idle()              {}
func (*lister) Resume()            {}
func (*lister) WantsToLeave() bool { return false }
