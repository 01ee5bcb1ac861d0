package digest

import (
	"bytes"
	"context"
	"encoding/binary"
	"strings"

	"lukechampine.com/blake3"
)

// A published hash has to work through every zero of a hole. Where sums are only compared with each
// other, an algorithm's sparse form is used instead. It depends on content alone, and not on which
// zeros are holes. Snapshot indexes store such sums, so none of this may change:
//
//   - The content is cut into blocks of 4 KiB. A run is as many whole blocks of zeros as follow each other.
//   - Content without a run has its published hash.
//   - Otherwise two hashes are taken: of the content without its runs, and of each run's offset and
//     length, as 64-bit little-endian numbers. The sum is the key that BLAKE3 derives from the two.
const (
	zeroBlock     = 4 << 10
	sparseSuffix  = "+sparse"
	sparseContext = "ringsync sparse sum 1"
)

// Comparison is the sparse form of the default.
const Comparison = XXH128 + sparseSuffix

func (a Algorithm) published() Algorithm {
	return Algorithm(strings.TrimSuffix(string(a), sparseSuffix))
}

// Stream hashes what is written to it.
type Stream struct {
	algorithm  Algorithm // as it is published
	skipsZeros bool
	content    plainHash
	runs       *plainHash // nil until there is one

	length int64
	held   int64 // zeros at the end that are not hashed yet; they start at a block's start
	zeros  []byte
}

// NewStream returns an empty Stream. The algorithm must be known.
func NewStream(a Algorithm) *Stream {
	return &Stream{algorithm: a.published(), skipsZeros: a != a.published(), content: newPlainHash(a.published())}
}

// Reset forgets what was written.
func (s *Stream) Reset() {
	s.content.reset()
	s.runs, s.length, s.held = nil, 0, 0
}

func (s *Stream) Write(data []byte) (int, error) {
	hashFrom := 0
	for at := 0; at < len(data) && s.skipsZeros; {
		inBlock := int(s.length % zeroBlock)
		piece := data[at:min(at+zeroBlock-inBlock, len(data))]
		if (inBlock == 0 || s.held > 0) && IsZeros(piece) {
			s.content.write(data[hashFrom:at])
			s.held, hashFrom = s.held+int64(len(piece)), at+len(piece)
		} else if s.held > 0 {
			s.release()
		}
		at, s.length = at+len(piece), s.length+int64(len(piece))
	}
	s.content.write(data[hashFrom:])
	return len(data), nil
}

// WriteZeros is Write for a hole. It fails only if ctx ends.
func (s *Stream) WriteZeros(ctx context.Context, count int64) error {
	for count > 0 && ctx.Err() == nil {
		if s.skipsZeros && (s.held > 0 || s.length%zeroBlock == 0) {
			s.held, s.length = s.held+count, s.length+count
			return nil
		}
		n, _ := s.Write(s.someZeros(count))
		count -= int64(n)
	}
	return ctx.Err()
}

// release hashes the zeros that were held back: whole blocks as a run, and the rest as content.
func (s *Stream) release() {
	rest := s.held % zeroBlock
	if s.held > rest {
		if s.runs == nil {
			s.runs = new(newPlainHash(s.algorithm))
		}
		run := binary.LittleEndian.AppendUint64(make([]byte, 0, 16), uint64(s.length-s.held))
		s.runs.write(binary.LittleEndian.AppendUint64(run, uint64(s.held-rest)))
	}
	s.content.write(s.someZeros(rest))
	s.held = 0
}

func (s *Stream) someZeros(most int64) []byte {
	const enough = 32 << 10 // stays in the processor's nearest cache
	if most = min(most, enough); int64(len(s.zeros)) < most {
		s.zeros = make([]byte, most)
	}
	return s.zeros[:most]
}

// Sum returns the hash of all that was written. Nothing more may be, until Reset.
func (s *Stream) Sum() (sum Sum) {
	if s.held > 0 {
		s.release()
	}
	if s.runs == nil {
		return s.content.sum()
	}
	content, runs, size := s.content.sum(), s.runs.sum(), s.algorithm.Size()
	blake3.DeriveKey(sum[:size], sparseContext, append(content[:size], runs[:size]...))
	return sum
}

// IsZeros reports that data has no other byte.
func IsZeros(data []byte) bool {
	return len(data) == 0 || data[0] == 0 && bytes.Equal(data[1:], data[:len(data)-1])
}
