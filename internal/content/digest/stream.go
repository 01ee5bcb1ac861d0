package digest

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"hash"

	"github.com/zeebo/xxh3"
	"lukechampine.com/blake3"
)

// Sum is a hash, in the byte order in which it is printed. A short one is followed by zeros.
type Sum [64]byte

// Stream hashes what is written to it.
type Stream struct {
	fast  xxh3.Hasher // held by value, so that the default costs one allocation
	other hash.Hash   // nil for the default
}

// NewStream returns an empty Stream. The algorithm must be known.
func NewStream(a Algorithm) *Stream {
	switch a {
	case SHA256:
		return &Stream{other: sha256.New()}
	case SHA512:
		return &Stream{other: sha512.New()}
	case SHA384:
		return &Stream{other: sha512.New384()}
	case SHA224:
		return &Stream{other: sha256.New224()}
	case SHA1:
		return &Stream{other: sha1.New()}
	case MD5:
		return &Stream{other: md5.New()}
	case BLAKE3:
		return &Stream{other: blake3.New(a.Size(), nil)}
	}
	return &Stream{fast: *xxh3.New()}
}

func (s *Stream) Write(data []byte) (int, error) {
	if s.other != nil {
		return s.other.Write(data)
	}
	return s.fast.Write(data)
}

// Reset forgets what was written.
func (s *Stream) Reset() {
	if s.other != nil {
		s.other.Reset()
	} else {
		s.fast.Reset()
	}
}

// Sum returns the hash of all that was written.
func (s *Stream) Sum() (sum Sum) {
	if s.other != nil {
		copy(sum[:], s.other.Sum(nil))
	} else {
		short := s.fast.Sum128().Bytes()
		copy(sum[:], short[:])
	}
	return sum
}
