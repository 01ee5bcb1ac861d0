package delta_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"

	"ringsync/internal/content/delta"
)

const kib, mib = 1 << 10, 1 << 20

func noise(seed uint64, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(data)
	return data
}

// builder is a peer that holds the basis in memory. It refuses what the protocol would.
type builder struct {
	old         []byte
	overwritten int    // the start of the basis that lies in the file itself
	file        []byte // as long as the longer version
	end         int    // of the last part
	answers     []delta.Sums
	room        int
	late        bool // it answers only when the encoder waits

	literal, parts, sums int
}

const seed = 7

func newBuilder(old []byte, overwritten, size int) *builder {
	b := &builder{old: old, overwritten: overwritten, file: make([]byte, max(size, len(old))), room: 16 * mib}
	copy(b.file, old[:overwritten])
	return b
}

// read returns the basis as it is now.
func (b *builder) read(from, length int) []byte {
	data := slices.Clone(b.old[from : from+length])
	if from < b.overwritten {
		copy(data, b.file[from:b.overwritten])
	}
	return data
}

func (b *builder) sumsOf(from, length, block int) (sums delta.Sums) {
	for one := range slices.Chunk(b.read(from, length/block*block), block) {
		sums = sums.With(one, seed)
	}
	b.sums += len(sums)
	return sums
}

func (b *builder) encoder(block int) *delta.Encoder {
	return delta.NewEncoder(&delta.Basis{
		Size: int64(len(b.old)), Overwritten: int64(b.overwritten), Seed: seed, BlockSize: block, Sums: b.sumsOf(0, len(b.old), block),
	}, b)
}

func (b *builder) write(data []byte, offset int) error {
	if offset < b.end || len(data) == 0 || offset+len(data) > len(b.file) {
		return fmt.Errorf("a part of %d bytes at %d follows one that ends at %d", len(data), offset, b.end)
	}
	clear(b.file[b.end:offset])
	b.end = offset + copy(b.file[offset:], data)
	return nil
}

func (b *builder) Literal(data []byte, offset int64) error {
	b.literal, b.parts = b.literal+len(data), b.parts+1
	return b.write(data, int(offset))
}

// Reuse goes in small steps, so that a part which overlaps its own place shows.
func (b *builder) Reuse(offset, from, length int64) (err error) {
	if b.parts++; from < 0 || length <= 0 || length > delta.MaxReuse || from+length > int64(len(b.old)) {
		return fmt.Errorf("cannot reuse %d bytes from %d", length, from)
	}
	for done := 0; done < int(length) && err == nil; done += kib {
		err = b.write(b.read(int(from)+done, min(kib, int(length)-done)), int(offset)+done)
	}
	return err
}

func (b *builder) AskSums(first int64, count int) error {
	from, length := int(first)*delta.SmallBlock, count*delta.SmallBlock
	if from < 0 || count <= 0 || count > delta.MaxSmallBlocks || from+length > len(b.old) {
		return fmt.Errorf("there are no %d sums from block %d", count, first)
	}
	b.answers = append(b.answers, b.sumsOf(from, length, delta.SmallBlock))
	return nil
}

func (b *builder) TakeSums(wait bool) (sums delta.Sums, ok bool, err error) {
	if b.late && !wait {
		return nil, false, nil
	}
	sums, b.answers = b.answers[0], b.answers[1:]
	return sums, true, nil
}

func (b *builder) Room() int { return b.room }

// send encodes fresh in writes of one size. It leaves out those that are holes, and checks the result.
func (b *builder) send(fresh []byte, block, writeSize int, isHole func(piece []byte) bool) error {
	encoder, offset := b.encoder(block), 0
	buffer := make([]byte, writeSize)
	for piece := range slices.Chunk(fresh, writeSize) {
		if isHole == nil || !isHole(piece) {
			if _, err := encoder.WriteAt(buffer[:copy(buffer, piece)], int64(offset)); err != nil {
				return err
			}
		}
		offset += len(piece)
	}
	if err := encoder.Close(); err != nil {
		return err
	}
	if clear(b.file[b.end:]); !bytes.Equal(b.file[:len(fresh)], fresh) || len(b.answers) > 0 {
		return fmt.Errorf("the parts build another file, or %d answers are left over", len(b.answers))
	}
	return nil
}
