package wire

import (
	"encoding/binary"
	"sync"

	"github.com/zeebo/xxh3"
)

const (
	maxFrame = 256 << 10 // bytes of messages
	// maxStored leaves room for content that compression makes longer.
	maxStored = maxFrame + 1<<10
	// window is how far back our compressed stream refers, and maxWindow how far a peer's may.
	window, maxWindow = 1 << 20, 8 << 20
)

// Where the fields of a frame's header lie. Each has four bytes, the lowest first.
const (
	checksumAt = 4 * iota // of all that follows it
	numberAt
	storedAt   // the length of what follows the header
	expandedAt // its length once it is decompressed, or 0 if it is not compressed
	headerSize
)

// frame is a header and what follows it.
type frame struct{ bytes []byte }

func (f *frame) field(at int) uint32 { return binary.LittleEndian.Uint32(f.bytes[at:]) }
func (f *frame) stored() []byte      { return f.bytes[headerSize:] }
func (f *frame) checksum() uint32    { return uint32(xxh3.Hash(f.bytes[numberAt:])) }

func (f *frame) seal(number uint32, expanded int) {
	binary.LittleEndian.PutUint32(f.bytes[numberAt:], number)
	binary.LittleEndian.PutUint32(f.bytes[storedAt:], uint32(len(f.stored())))
	binary.LittleEndian.PutUint32(f.bytes[expandedAt:], uint32(expanded))
	binary.LittleEndian.PutUint32(f.bytes[checksumAt:], f.checksum())
}

// Write appends to the frame.
func (f *frame) Write(data []byte) (int, error) {
	f.bytes = append(f.bytes, data...)
	return len(data), nil
}

// spareFrames keeps frames for their buffers.
type spareFrames struct{ pool sync.Pool }

// get returns a frame with nothing after its header.
func (s *spareFrames) get() *frame {
	if f, ok := s.pool.Get().(*frame); ok {
		f.bytes = f.bytes[:headerSize]
		return f
	}
	return &frame{make([]byte, headerSize, headerSize+maxStored)}
}

func (s *spareFrames) put(f *frame) { s.pool.Put(f) }
