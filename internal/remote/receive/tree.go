package receive

import (
	"slices"
	"strings"
	"sync/atomic"

	"ringsync/internal/core/source"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/ignore"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// This file checks the listings as they arrive, and turns them into steps for the readers.

// tree is the state of a walk's listings. pass.mu guards it.
type tree struct {
	open                 map[uint64]*node                            // directories that have not been left
	listing              int                                         // how many of them have more parts to come
	held                 int                                         // bytes of their names
	rooted, begun, ended bool                                        // begun by a root or by a failure
	selects              func(path string, isDir bool) (bool, error) // nil if everything is selected
}

// node is a directory, from its head until it is left.
type node struct {
	parent *node
	name   string
	depth  int

	// These belong to the goroutine that checks messages. A step has what it needs of them.
	head     *protocol.Head
	names    []string // only the subdirectories', once all its entries have come
	taken    []bool   // by an entry or a subdirectory
	named    bool     // all its names have come
	complete bool     // and all its entries
	children int      // that are open
	held     int
	rules    *ignore.Filter // nil unless the source's own files make rules

	entered chan struct{} // once closed, dir is set
	dir     source.Dir    // nil if it is skipped
	ignored bool          // its entries need not be visited
	// visits counts its steps, and one more until the last is queued. holds counts
	// what must end before it is left: its visits, its Leave message, and each subdirectory.
	visits, holds atomic.Int64
}

// path is not kept, since a deep tree would need quadratic memory.
func (n *node) path() string {
	if n.parent == nil {
		return "."
	}
	names := make([]string, n.depth)
	for ; n.parent != nil; n = n.parent {
		names[n.depth-1] = n.name
	}
	return strings.Join(names, "/")
}

// step is one message's work. Whichever reader is free takes the next.
type step struct {
	cost    int
	node    *node
	listing *source.Listing // to be entered; its path, which may be long, is left for then
	names   []string
	entries []protocol.Entry
	// visits says that the step counts in node.visits, last that it is the final one, and leaves that it counts in holds.
	visits, last, leaves bool
	failure              *protocol.WalkFailure
}

func (p *pass) takeStep(m protocol.Message, cost int) (err error) {
	t, s := &p.tree, step{cost: cost}
	if t.ended {
		return protocol.Unexpected(m)
	}
	switch m := m.(type) {
	case *protocol.Listing:
		err = p.takeListing(m, &s)
	case *protocol.Leave:
		s.node, s.leaves = t.open[m.Dir], true
		err = t.leave(m.Dir)
	case *protocol.WalkFailure:
		s.failure = m
	case *protocol.WalkEnds:
		if len(t.open) > 0 || !t.begun {
			return wire.Malformed("a walk ended before its directories")
		}
		t.ended = true
		defer p.finishStep()
	}
	t.begun = true
	if err == nil {
		p.queueStep(s)
	}
	return err
}

// takeListing changes nothing that closeNode goes by until the part has passed every check.
func (p *pass) takeListing(m *protocol.Listing, s *step) (err error) {
	t := &p.tree
	n := t.open[m.Dir]
	if m.Head != nil && n == nil {
		n, err = p.newNode(m.Dir, m.Head)
	} else if m.Head != nil || n == nil || n.complete {
		err = wire.Malformed("a listing is of no open directory")
	}
	if err != nil {
		return err
	}
	if n.named && (m.NamesEnd || len(m.Names) > 0) || !n.named && !m.NamesEnd && (m.Last || len(m.Entries) > 0) {
		return wire.Malformed("a listing's parts are out of order")
	}
	if err := t.addNames(n, m.Names); err != nil || !n.named && !m.NamesEnd {
		return err
	}
	if m.NamesEnd {
		if s.listing, err = p.describe(n); err != nil {
			return err
		}
	}
	dir := ""
	if len(p.source.aboveListed) > 0 {
		dir = n.path()
	}
	for i := range m.Entries {
		e := &m.Entries[i]
		if !n.take(e.Position, int64(n.head.Subdirs), int64(len(n.names))) {
			return wire.Malformed("an entry is not in its listing, or came twice")
		}
		// A file in place of such a directory would have all of that deleted.
		if !p.source.mayBe(&e.Inode) || dir != "" && p.source.aboveListed[fsx.Join(dir, n.names[e.Position])] {
			return wire.Malformed("an entry is of a type that the selection rules out")
		}
		p.source.adopt(&e.Inode)
	}

	n.named = true
	n.visits.Add(1)
	s.node, s.names, s.entries, s.visits, s.last = n, n.names, m.Entries, true, m.Last
	if m.Last {
		t.complete(n)
	}
	return nil
}

// take claims a position, if it is free and within the range.
func (n *node) take(position, from, to int64) bool {
	if position < from || position >= to || n.taken[position] {
		return false
	}
	n.taken[position] = true
	return true
}

func (p *pass) newNode(number uint64, head *protocol.Head) (*node, error) {
	t, n := &p.tree, &node{name: ".", head: head, entered: make(chan struct{})}
	if t.rooted {
		parent := t.open[head.Parent]
		if parent == nil || !parent.named || !parent.take(int64(head.Position), 0, int64(parent.head.Subdirs)) {
			return nil, wire.Malformed("a directory is not in its parent's listing, or came twice")
		}
		n.parent, n.name, n.depth = parent, parent.names[head.Position], parent.depth+1
	}
	// Each of the sender's goroutines lists one directory, and keeps open only the way to it.
	if n.depth > protocol.MaxDepth || t.listing >= protocol.MaxOpen || len(t.open) >= protocol.MaxOpen*protocol.MaxDepth {
		return nil, wire.Malformed("directories are nested too deep, or too many are open")
	}
	if n.parent != nil {
		n.parent.children++
		n.parent.holds.Add(1)
	}
	p.source.adopt(&head.Inode)
	n.visits.Store(1)
	n.holds.Store(2)
	t.open[number], t.rooted = n, true
	t.listing++
	return n, nil
}

func (t *tree) addNames(n *node, names []string) error {
	for _, name := range names {
		t.hold(n, protocol.HeldFor(name))
	}
	if t.held > protocol.MaxHeld {
		return wire.Malformed("a directory has too many names")
	}
	n.names = append(n.names, names...)
	return nil
}

func (t *tree) hold(n *node, bytes int) { n.held, t.held = n.held+bytes, t.held+bytes }

// complete frees the names of all but the subdirectories, which may be yet to come.
func (t *tree) complete(n *node) {
	for _, name := range n.names[n.head.Subdirs:] {
		t.hold(n, -protocol.HeldFor(name))
	}
	n.names, n.taken = slices.Clone(n.names[:n.head.Subdirs]), slices.Clone(n.taken[:n.head.Subdirs])
	n.complete, n.head = true, &protocol.Head{Subdirs: n.head.Subdirs}
	t.listing--
}

func (t *tree) leave(number uint64) error {
	n := t.open[number]
	if n == nil || !n.complete || n.children > 0 {
		return wire.Malformed("a directory was left before its end")
	}
	if n.parent != nil {
		n.parent.children--
	}
	t.hold(n, -n.held)
	delete(t.open, number)
	return nil
}

// closeNode queues the steps that the sender's last messages about a directory would have.
func (p *pass) closeNode(n *node) {
	if !n.named {
		close(n.entered)
	}
	if !n.complete {
		n.visits.Add(1)
	}
	p.queueStep(step{node: n, visits: !n.complete, last: !n.complete, leaves: true})
}

// describe checks a directory's names against each other, and against the selection.
func (p *pass) describe(n *node) (*source.Listing, error) {
	head, path := n.head, n.path()
	index, distinct := protocol.IndexNames(n.names)
	if !distinct || head.Subdirs > len(n.names) || head.Coverage > source.Listed && len(n.names) > 0 {
		return nil, wire.Malformed("a listing has a name twice, or cannot be right")
	}
	whole, err := p.checkSelected(path, n.names, head.Subdirs)
	if err != nil {
		return nil, err
	}
	if head.Coverage == source.Whole && !whole { // which would make extras of all that the list does not name
		head.Coverage = source.Listed
	}
	rules, err := p.takeRules(n, path)
	if err != nil {
		return nil, err
	}
	n.taken = make([]bool, len(n.names))
	return &source.Listing{
		Rules: rules, Tree: head.Tree, Implied: head.Implied && (p.source.aboveListed == nil || p.source.aboveListed[path]),
		Name: n.name, Inode: head.Inode, Coverage: head.Coverage, NewDevice: head.NewDevice, Files: len(n.names) - head.Subdirs,
		HasCtime: head.HasCtime, IsLocal: head.IsLocal, Modeless: head.Modeless, OnCard: head.OnCard,
		Entries: &entries{source: p.source, node: n, names: n.names, index: index, empty: head.IsEmpty && len(n.names) == 0},
	}, nil
}

// takeRules builds the rules that the sender has for a directory, if its files make any.
func (p *pass) takeRules(n *node, path string) (walk.Filter, error) {
	outer, _ := p.source.opts.Select.Filter.(*ignore.Filter)
	if outer == nil {
		return nil, nil
	}
	if n.parent != nil {
		outer = n.parent.rules
	}
	p.tree.hold(n, protocol.HeldForRules(n.head.Rules))
	if p.tree.held > protocol.MaxHeld {
		return nil, wire.Malformed("the directories have too many rules")
	}
	n.rules = outer.With(path, n.head.Rules)
	return n.rules, nil
}

// checkSelected also reports whether the selection takes all of the directory.
func (p *pass) checkSelected(dir string, names []string, subdirs int) (whole bool, err error) {
	selection, file := p.source.opts.Select, p.source.offer.File
	if file != "" {
		if subdirs > 0 || len(names) > 1 || len(names) == 1 && names[0] != file {
			return false, wire.Malformed("it listed more than the one file")
		}
		selection, _ = operand.Pair{SrcName: file}.Narrow(walk.Options{Filter: selection.Filter}) // a name can always be added
	}
	if selection.Filter == nil && selection.List == nil && (selection.Tops == nil || dir != ".") {
		return true, nil
	}
	if p.tree.selects == nil {
		p.tree.selects = selection.Selector(-1)
	}
	for i, name := range names {
		if selected, _ := p.tree.selects(fsx.Join(dir, name), i < subdirs); !selected {
			return false, wire.Malformed("it listed an entry that is not selected")
		}
	}
	const inNoList = "."
	isMadeUp := selection.Tops != nil && dir == "."
	return !isMadeUp && walk.Options{List: selection.List}.Selects(fsx.Join(dir, inNoList), false), nil
}
