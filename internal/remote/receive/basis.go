package receive

import (
	"math/rand/v2"

	"ringsync/internal/content/delta"
	"ringsync/internal/remote/protocol"
)

const (
	// worthBasis is the size from which a file is built from earlier content.
	worthBasis = 8 * delta.SmallBlock
	// mostSumsOut bounds the sums that one reader has the sender hold. It keeps the next few files ready.
	mostSumsOut = 256 << 10
)

// describeBasis adds the first sums to a fetch. The basis is closed again, since the wait may be long.
func (r *reader) describeBasis(one *pending) {
	basis := one.req.Target.OpenBasis()
	defer basis.Close()
	if basis.Size() < delta.SmallBlock {
		return
	}
	b := &delta.Basis{Size: basis.Size(), Overwritten: basis.Own.Size, Seed: rand.Uint64(), BlockSize: delta.BlockSize(basis.Size())}
	count := min(b.Size/int64(b.BlockSize), delta.MaxBlocks)
	b.Sums = basis.Sums(r.ctx, 0, int(count), b.BlockSize, b.Seed, r.room(b.BlockSize))
	one.item.Basis = b
	r.sumsOut += len(b.Sums)
}

// room returns a buffer that holds some whole blocks.
func (r *reader) room(blockSize int) []byte {
	const usual = 256 << 10
	if size := max(usual, blockSize); len(r.buffer) < size {
		r.buffer = make([]byte, size)
	}
	return r.buffer[:max(usual, blockSize)]
}

func (r *reader) sendSums(asked *pending, m *protocol.AskSums) {
	sums := asked.file.basis.Sums(r.ctx, m.First*delta.SmallBlock, m.Count, delta.SmallBlock, asked.item.Basis.Seed, r.room(delta.SmallBlock))
	r.pass.source.conn.Send(&protocol.Sums{Request: m.Request, Sums: sums})
}

func (r *reader) reuse(asked *pending, m *protocol.Reuse) (err error) {
	buf := r.room(0)
	for done := int64(0); done < m.Length && err == nil; done += int64(len(buf)) {
		piece := buf[:min(int64(len(buf)), m.Length-done)]
		asked.file.basis.Read(piece, m.From+done)
		err = r.write(asked.file, piece, m.Offset+done)
	}
	asked.req.Result.Reused += m.Length
	return err
}
