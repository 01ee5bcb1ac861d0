package protocol

import (
	"cmp"
	"path"
	"slices"

	"ringsync/internal/core/disks"
	"ringsync/internal/core/job"
	"ringsync/internal/core/record"
	"ringsync/internal/core/source"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/op/transfer"
	"ringsync/internal/remote/wire"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/ignore"
	"ringsync/internal/tree/operand"
)

// These messages tell the receiver what the source holds.

// Offer describes the source. It is the sender's first message of a task.
type Offer struct {
	// Dir is the source's directory as it is to be shown, and Absolute the same from
	// the root of its machine. Name is the last name in its real path, if it has one.
	Dir, Absolute, Name string
	// File is set if the source is this one file in Dir.
	File string
	// Kernel is equal for two ends whose device numbers mean the same.
	Kernel uint64
	// Spot is where Dir lies in its filesystem. The sender holds a read lock on byte Sign of
	// Dir, by which a receiver in a container that hides its Kernel can still know it.
	Spot    fsx.Spot
	Sign    int64
	Lineage []operand.Mark
	Root    plan.Inode
	// Signature is that of Dir, for a later try.
	Signature meta.Signature
	// Top is the first selected names in Dir, which saves the guards a query.
	Top      []string
	TopIsAll bool
	// Found is set if the operands are rsync's. Dir is then the first of its trees, whose roots start in WorkDir.
	Found   *transfer.Found
	WorkDir string
	// Later has one item for each of those trees but the first.
	Later []Whereabouts
	// Several is set for sources that each land under their own name. Dir is then the first of its Dirs.
	Several *Several
	// Standing is zero for rsync's operands.
	Standing job.Standing
	// Provenance is for the destination's record.
	Provenance record.Provenance
}

// Whereabouts lets a receiver recognise a directory that it has under another path.
// Its Lineage ends below the first directory that an earlier one has.
type Whereabouts struct {
	Spot    fsx.Spot
	Lineage []operand.Mark
}

// Path returns a path of the sender's as it leads from the root of that machine.
func (m *Offer) Path(spelled string) string {
	if path.IsAbs(spelled) {
		return spelled
	}
	return fsx.Under(m.WorkDir, spelled)
}

func (*Offer) kind() byte { return kindOffer }

func (m *Offer) code(c *wire.Codec) {
	c.String(&m.Dir)
	c.String(&m.Absolute)
	c.String(&m.Name)
	c.String(&m.File)
	wire.Number(c, &m.Kernel)
	c.String(&m.Spot.Device)
	c.String(&m.Spot.Path)
	wire.Number(c, &m.Sign)
	codeLineage(c, &m.Lineage)
	codeInode(c, &m.Root, &meta.Stat{})
	codeNames(c, &m.Top)
	codeProvenance(c, &m.Provenance)
	hasFound, hasSeveral := m.Found != nil, m.Several != nil
	if c.Flags(&m.TopIsAll, &hasFound, &hasSeveral); hasFound {
		m.Found = cmp.Or(m.Found, &transfer.Found{})
		codeOperands(c, m.Found)
		c.String(&m.WorkDir)
		wire.List(c, &m.Later, func(tree *Whereabouts) { tree.code(c) })
		c.Require(len(m.Later) == max(len(m.Found.Trees)-1, 0), "the sources are described wrongly")
	}
	if hasSeveral {
		m.Several = cmp.Or(m.Several, &Several{})
		m.Several.code(c)
		c.String(&m.WorkDir)
	}
	codeWhole(c, &m.Signature)
	codeWhole(c, &m.Standing)
	c.Require(!slices.ContainsFunc(m.Standing.Absent, func(disk disks.Absent) bool { return !IsPath(disk.Path) }), "the source is described wrongly")
	for path := range m.Standing.Disks {
		c.Require(IsPath(path), "the source is described wrongly")
	}
	c.Require((m.File == "" || IsName(m.File)) && (m.Name == "" || IsName(m.Name)) && m.Root.Stat.IsDir(), "the source is described wrongly")
}

func codeProvenance(c *wire.Codec, o *record.Provenance) {
	for _, hash := range []*uint64{&o.Tree.Machine, &o.Tree.Path, &o.Tree.Inode, &o.Carried.From.Machine, &o.Carried.From.Path, &o.Carried.From.Inode, &o.Carried.Rules} {
		wire.Number(c, hash)
	}
	wire.List(c, &o.Above, func(above *record.Ancestor) {
		wire.Number(c, &above.Path)
		wire.Number(c, &above.Child)
	})
	for _, instant := range []*plan.Instant{&o.Now, &o.Clock, &o.Born, &o.Carried.Start, &o.Carried.Born} {
		wire.Offset(c, (*int64)(instant), 0)
	}
}

func codeLineage(c *wire.Codec, marks *[]operand.Mark) {
	wire.List(c, marks, func(mark *operand.Mark) {
		codeID(c, &mark.ID)
		codeTime(c, &mark.Ctime, meta.Time{})
		c.Flags(&mark.Served)
	})
	c.Require(len(*marks) > 0, "the source is described wrongly")
}

func codeOperands(c *wire.Codec, f *transfer.Found) {
	wire.List(c, &f.Trees, func(tree *transfer.Tree) {
		c.String(&tree.Root)
		wire.Number(c, &tree.Operand)
	})
	wire.Number(c, &f.Failed)
	c.Flags(&f.Unreachable, &f.HasTop, &f.AllAbsolute, &f.Many)
	c.String(&f.Lone.Name)
	wire.Number(c, &f.Lone.Type)
	wire.Number(c, &f.Lone.Tree)
	c.Require(f.Lone.Name == "" || (f.Lone.Name == "." || IsName(f.Lone.Name)) && f.Lone.Tree < max(len(f.Trees), 1), "the only entry is described wrongly")
}

func codeID(c *wire.Codec, id *meta.ID) {
	wire.Number(c, &id.Dev)
	wire.Number(c, &id.Ino)
}

// Owner names a user or a group, before the first entry that has its number.
type Owner struct {
	IsGroup bool
	ID      uint32
	Name    string
}

func (*Owner) kind() byte { return kindOwner }

func (m *Owner) code(c *wire.Codec) {
	c.Flags(&m.IsGroup)
	wire.Number(c, &m.ID)
	c.String(&m.Name)
}

// Walk ends any walk that is under way, and asks for a new one.
type Walk struct {
	// Written is the real paths that a followed symlink must not lead to.
	Written []string
	// InLone makes the only entry of the offer, which is a directory, the root from now on.
	InLone bool
}

func (*Walk) kind() byte { return kindWalk }

func (m *Walk) code(c *wire.Codec) {
	wire.List(c, &m.Written, c.String)
	c.Flags(&m.InLone)
}

// WalkBegins comes after the last message of the walk before.
type WalkBegins struct{}

func (*WalkBegins) kind() byte       { return kindWalkBegins }
func (*WalkBegins) code(*wire.Codec) {}

// WalkEnds says that all has been listed.
type WalkEnds struct{}

func (*WalkEnds) kind() byte       { return kindWalkEnds }
func (*WalkEnds) code(*wire.Codec) {}

// Listing is the next part of a directory: its head, then all its names, then its entries.
type Listing struct {
	Dir  uint64 // a number that no other directory of the walk has
	Head *Head
	// Names has the subdirectories first.
	Names    []string
	NamesEnd bool
	Entries  []Entry
	Last     bool
}

// Head is a directory itself. The first of a walk is the root.
type Head struct {
	Parent   uint64
	Position int // among the parent's names
	Inode    plan.Inode
	Subdirs  int
	Coverage source.Coverage
	Tree     int
	Implied  bool
	// IsEmpty says that it holds nothing, selected or not.
	NewDevice, IsEmpty                  bool
	HasCtime, IsLocal, Modeless, OnCard bool
	// Rules is what its own files add to the selection.
	Rules ignore.Found
}

// Entry is anything but a directory.
type Entry struct {
	Position int64 // among its directory's names
	Tree     int
	Inode    plan.Inode
}

func (*Listing) kind() byte { return kindListing }

func (m *Listing) code(c *wire.Codec) {
	hasHead := m.Head != nil
	hasRules := hasHead && !m.Head.Rules.IsEmpty()
	isMerged := slices.ContainsFunc(m.Entries, func(e Entry) bool { return e.Tree > 0 })
	wire.Number(c, &m.Dir)
	c.Flags(&hasHead, &m.NamesEnd, &m.Last, &hasRules, &isMerged)
	if hasHead {
		if c.IsReading() {
			m.Head = &Head{}
		}
		m.Head.code(c)
		if hasRules {
			codeFound(c, &m.Head.Rules)
		}
	}
	codeNames(c, &m.Names)
	before := &Entry{}
	wire.List(c, &m.Entries, func(e *Entry) {
		wire.Offset(c, &e.Position, before.Position)
		if isMerged {
			wire.Number(c, &e.Tree)
		}
		codeInode(c, &e.Inode, &before.Inode.Stat)
		c.Require(!e.Inode.Stat.IsDir(), "a directory is listed as a file")
		before = e
	})
}

func (h *Head) code(c *wire.Codec) {
	wire.Number(c, &h.Parent)
	wire.Number(c, &h.Position)
	codeInode(c, &h.Inode, &meta.Stat{})
	wire.Number(c, &h.Subdirs)
	codeChoice(c, &h.Coverage, source.Whole, source.Listed, source.OtherMount, source.OtherVolume)
	wire.Number(c, &h.Tree)
	c.Flags(&h.NewDevice, &h.IsEmpty, &h.Implied, &h.HasCtime, &h.IsLocal, &h.Modeless, &h.OnCard)
	c.Require(h.Inode.Stat.IsDir(), "a directory is described wrongly")
}

// Leave follows everything below a directory.
type Leave struct{ Dir uint64 }

func (*Leave) kind() byte           { return kindLeave }
func (m *Leave) code(c *wire.Codec) { wire.Number(c, &m.Dir) }

// WalkFailure is something that could not be read.
type WalkFailure struct {
	Op, Path string
	Tree     int
	Err      error
}

func (*WalkFailure) kind() byte { return kindWalkFailure }

func (m *WalkFailure) code(c *wire.Codec) {
	c.String(&m.Op)
	codePath(c, &m.Path)
	wire.Number(c, &m.Tree)
	codeError(c, &m.Err)
	c.Require(m.Err != nil, "a failure has no cause")
}

// Credit gives back parts of the windows.
type Credit struct{ Listing, Content uint32 }

func (*Credit) kind() byte { return kindCredit }

func (m *Credit) code(c *wire.Codec) {
	wire.Number(c, &m.Listing)
	wire.Number(c, &m.Content)
}
