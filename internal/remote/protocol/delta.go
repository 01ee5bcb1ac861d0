package protocol

import (
	"hash"

	"lukechampine.com/blake3"

	"ringsync/internal/content/delta"
	"ringsync/internal/remote/wire"
)

// These messages build a file from parts that the receiver has already.

// Proof is a cryptographic hash of all the parts of a file, whether they were sent or reused.
type Proof [32]byte

// NewProver returns the hash that makes a Proof.
func NewProver() hash.Hash { return blake3.New(len(Proof{}), nil) }

func codeBasis(c *wire.Codec, b *delta.Basis) {
	wire.Number(c, &b.Size)
	wire.Number(c, &b.Overwritten)
	wire.Number(c, &b.Seed)
	wire.Number(c, &b.BlockSize)
	codeSums(c, &b.Sums)
	c.Require(b.BlockSize > 0 && b.BlockSize%delta.SmallBlock == 0 && b.BlockSize <= delta.MaxBlock && b.Sums.Len() <= delta.MaxBlocks, "a basis is described wrongly")
}

func codeSums(c *wire.Codec, sums *delta.Sums) {
	spelled := string(*sums)
	c.String(&spelled)
	if c.IsReading() {
		*sums = delta.Sums(spelled)
	}
	c.Require(len(spelled)%delta.SumSize == 0, "sums are cut short")
}

// Reuse stands for a Content whose bytes the basis has, at From.
type Reuse struct {
	Request              uint64
	Offset, From, Length int64
}

func (*Reuse) kind() byte { return kindReuse }

func (m *Reuse) code(c *wire.Codec) {
	wire.Number(c, &m.Request)
	wire.Number(c, &m.Offset)
	wire.Offset(c, &m.From, m.Offset)
	wire.Number(c, &m.Length)
	c.Require(m.Length <= delta.MaxReuse && m.From >= 0 && m.From+m.Length > m.From && m.Offset+m.Length > m.Offset, "a piece of a file is out of range")
}

// AskSums asks for those of some small blocks of the basis.
type AskSums struct {
	Request uint64
	First   int64
	Count   int
}

func (*AskSums) kind() byte { return kindAskSums }

func (m *AskSums) code(c *wire.Codec) {
	wire.Number(c, &m.Request)
	wire.Number(c, &m.First)
	wire.Number(c, &m.Count)
	c.Require(m.Count > 0 && m.Count <= delta.MaxSmallBlocks, "too many sums are asked for, or none")
}

// Sums answers the oldest AskSums of its request.
type Sums struct {
	Request uint64
	Sums    delta.Sums
}

func (*Sums) kind() byte { return kindSums }

func (m *Sums) code(c *wire.Codec) {
	wire.Number(c, &m.Request)
	codeSums(c, &m.Sums)
	c.Require(m.Sums.Len() <= delta.MaxSmallBlocks, "too many sums")
}
