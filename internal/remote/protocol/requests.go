package protocol

import (
	"ringsync/internal/content/delta"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/remote/wire"
)

// These messages ask for, and bring, what a listing does not have.

// Requests is for entries of one directory of the walk under way.
type Requests struct {
	First uint64 // the number of the first; the others follow it
	Dir   string
	Items []Request
}

// Request is for one entry's present state, and more.
type Request struct {
	Name                    string
	Xattrs, LinkTarget, Sum bool
	// Open says that it must be a regular file that can be read, and Content asks for its bytes.
	Open, Content bool
	// ReadHoles asks for what the source's filesystem calls holes too.
	ReadHoles bool
	// Basis, if set, is what the receiver can take parts of the content from.
	Basis *delta.Basis
}

// Facts returns those that are wanted.
func (r *Request) Facts() (facts plan.Fact) {
	if r.Xattrs {
		facts |= plan.Xattrs
	}
	if r.LinkTarget {
		facts |= plan.LinkTarget
	}
	if r.Sum {
		facts |= plan.Sum
	}
	return facts
}

func (*Requests) kind() byte { return kindRequests }

func (m *Requests) code(c *wire.Codec) {
	wire.Number(c, &m.First)
	codePath(c, &m.Dir)
	wire.List(c, &m.Items, func(r *Request) {
		codeName(c, &r.Name)
		hasBasis := r.Basis != nil
		c.Flags(&r.Xattrs, &r.LinkTarget, &r.Sum, &r.Open, &r.Content, &r.ReadHoles, &hasBasis)
		if hasBasis {
			if c.IsReading() {
				r.Basis = &delta.Basis{}
			}
			codeBasis(c, r.Basis)
		}
	})
}

// Begin starts a file's content. If it comes again, the content starts over.
type Begin struct {
	Request uint64
	// Data is how many of Size bytes are not holes.
	Size, Data int64
}

func (*Begin) kind() byte { return kindBegin }

func (m *Begin) code(c *wire.Codec) {
	wire.Number(c, &m.Request)
	wire.Number(c, &m.Size)
	holes := m.Size - m.Data
	wire.Number(c, &holes)
	m.Data = m.Size - holes
	c.Require(m.Data >= 0, "a file has more holes than bytes")
}

// Content is a piece of a file, after the one before. Any gap is a hole.
type Content struct {
	Request uint64
	Offset  int64
	Data    []byte

	received []byte // the body of which Data is a part
}

func (*Content) kind() byte { return kindContent }

func (m *Content) code(c *wire.Codec) {
	wire.Number(c, &m.Request)
	wire.Number(c, &m.Offset)
	if c.IsReading() {
		m.Data = c.Bytes()
	}
	c.Require(m.Offset+int64(len(m.Data)) > m.Offset, "a piece of a file is out of range")
}

// Abort says that the rest of a file's content is not wanted. Its Reply still comes.
type Abort struct{ Request uint64 }

func (*Abort) kind() byte           { return kindAbort }
func (m *Abort) code(c *wire.Codec) { wire.Number(c, &m.Request) }

// Digest is the start of the hash of all the pieces of a file.
type Digest [8]byte

// Reply ends a request. With an error, it has nothing else.
type Reply struct {
	Request uint64
	Err     error
	Inode   plan.Inode
	// Size is the length of the content, which in /proc is not what the inode says.
	Size   int64
	Grew   bool
	Digest Digest // zero if there was no content
	// Proof is set if the request had a basis.
	Proof *Proof
}

func (*Reply) kind() byte { return kindReply }

func (m *Reply) code(c *wire.Codec) {
	wire.Number(c, &m.Request)
	codeError(c, &m.Err)
	if m.Err != nil {
		return
	}
	codeInode(c, &m.Inode, &meta.Stat{})
	wire.Offset(c, &m.Size, m.Inode.Stat.Size)
	hasProof := m.Proof != nil
	c.Flags(&m.Grew, &hasProof)
	c.Fixed(m.Digest[:])
	if hasProof {
		if c.IsReading() {
			m.Proof = &Proof{}
		}
		c.Fixed(m.Proof[:])
	}
	c.Require(m.Size >= 0 && !m.Inode.Stat.IsDir(), "a reply is not about a file")
}

// Topic is what a query asks about its path.
type Topic int

// The topics.
const (
	State     Topic = iota // the entry's state
	Names                  // the directory's selected names
	LeftOut                // the directory's other names that differ from one of Like only in case
	MayDelete              // whether deleting by the last walk is safe; the path is "."
	Obey                   // what comes of the Orders of a move; likewise
	LostMount              // whether the disk of one of several sources has gone; likewise
)

// Query is a question that is answered outside any walk and any window.
type Query struct {
	Number uint64
	Topic  Topic
	Path   string
	Like   []string
	Orders []event.Order
}

func (*Query) kind() byte { return kindQuery }

func (m *Query) code(c *wire.Codec) {
	wire.Number(c, &m.Number)
	wire.Number(c, &m.Topic)
	codePath(c, &m.Path)
	codeNames(c, &m.Like)
	wire.List(c, &m.Orders, func(o *event.Order) { codeOrder(c, o) })
	c.Require(m.Topic <= LostMount, "a query has an unknown topic")
}

// Answer has what its query's topic calls for. A long list of names comes in several.
type Answer struct {
	Number    uint64
	More, Yes bool
	Err       error
	Inode     *plan.Inode
	Names     []string
	LostMount string // a reason not to delete
	Outcomes  []event.Outcome
}

func (*Answer) kind() byte { return kindAnswer }

func (m *Answer) code(c *wire.Codec) {
	hasInode := m.Inode != nil
	wire.Number(c, &m.Number)
	c.Flags(&m.More, &m.Yes, &hasInode)
	codeError(c, &m.Err)
	if hasInode {
		if c.IsReading() {
			m.Inode = &plan.Inode{}
		}
		codeInode(c, m.Inode, &meta.Stat{})
	}
	codeNames(c, &m.Names)
	c.String(&m.LostMount)
	wire.List(c, &m.Outcomes, func(o *event.Outcome) { codeOutcome(c, o) })
}
