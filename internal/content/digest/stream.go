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

// plainHash is an algorithm as it is published.
type plainHash struct {
	fast  xxh3.Hasher // held by value, so that the default costs one allocation
	other hash.Hash   // nil for the default
}

func newPlainHash(a Algorithm) plainHash {
	switch a {
	case SHA256:
		return plainHash{other: sha256.New()}
	case SHA512:
		return plainHash{other: sha512.New()}
	case SHA384:
		return plainHash{other: sha512.New384()}
	case SHA224:
		return plainHash{other: sha256.New224()}
	case SHA1:
		return plainHash{other: sha1.New()}
	case MD5:
		return plainHash{other: md5.New()}
	case BLAKE3:
		return plainHash{other: blake3.New(a.Size(), nil)}
	}
	return plainHash{fast: *xxh3.New()}
}

func (s *plainHash) write(data []byte) {
	if s.other != nil {
		_, _ = s.other.Write(data)
	} else {
		_, _ = s.fast.Write(data)
	}
}

func (s *plainHash) reset() {
	if s.other != nil {
		s.other.Reset()
	} else {
		s.fast.Reset()
	}
}

func (s *plainHash) sum() (sum Sum) {
	if s.other != nil {
		copy(sum[:], s.other.Sum(nil))
	} else {
		short := s.fast.Sum128().Bytes()
		copy(sum[:], short[:])
	}
	return sum
}
