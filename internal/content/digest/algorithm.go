package digest

import (
	"errors"
	"math/bits"
	"slices"
	"strings"
)

// Algorithm names a hash.
type Algorithm string

// The algorithms. The default is the zero value.
const (
	XXH128 Algorithm = ""
	SHA256 Algorithm = "sha256"
	SHA1   Algorithm = "sha1"
	MD5    Algorithm = "md5"
	BLAKE3 Algorithm = "blake3"
	SHA512 Algorithm = "sha512"
	SHA384 Algorithm = "sha384"
	SHA224 Algorithm = "sha224"
)

const algorithmCount = 8 // which is all that a Set can hold

// Of two algorithms of one size, the likelier comes first.
func algorithms() [algorithmCount]Algorithm {
	return [...]Algorithm{XXH128, SHA256, SHA1, MD5, BLAKE3, SHA512, SHA384, SHA224}
}

// Parse reads a name as people spell it, such as sha256, SHA-256 or SHA2-256.
func Parse(name string) (Algorithm, error) {
	name = strings.ReplaceAll(strings.Replace(strings.ToLower(name), "sha2-", "sha", 1), "-", "")
	for _, a := range algorithms() {
		if a.String() == name {
			return a, nil
		}
	}
	return XXH128, errors.New("the hashes are xxh128, sha256, sha512, sha384, sha224, sha1, md5 and blake3")
}

func (a Algorithm) String() string {
	if a == XXH128 {
		return "xxh128"
	}
	return string(a)
}

// IsKnown must be asked of a name that a peer has sent.
func (a Algorithm) IsKnown() bool { return a.index() >= 0 }

func (a Algorithm) index() int {
	all := algorithms()
	return slices.Index(all[:], a.published())
}

// Size is how many bytes of a Sum it fills.
func (a Algorithm) Size() int {
	switch a.published() {
	case SHA256, BLAKE3:
		return 32
	case SHA512:
		return 64
	case SHA384:
		return 48
	case SHA224:
		return 28
	case SHA1:
		return 20
	}
	return 16
}

// Set is some algorithms, in one byte.
type Set uint8

// Only returns the set that has nothing else.
func (a Algorithm) Only() Set {
	if !a.IsKnown() {
		return 0
	}
	return 1 << a.index()
}

// OfSize returns the algorithms whose sums have that many bytes.
func OfSize(size int) (s Set) {
	for _, a := range algorithms() {
		if a.Size() == size {
			s |= a.Only()
		}
	}
	return s
}

// Has reports whether a is in the set.
func (s Set) Has(a Algorithm) bool { return s&a.Only() != 0 }

// Likeliest needs a set that is not empty.
func (s Set) Likeliest() Algorithm { return algorithms()[bits.TrailingZeros8(uint8(s))] }

// All yields the algorithms, the likeliest first.
func (s Set) All(yield func(Algorithm) bool) {
	for _, a := range algorithms() {
		if s.Has(a) && !yield(a) {
			return
		}
	}
}

func (s Set) String() string {
	var names []string
	for a := range s.All {
		names = append(names, a.String())
	}
	return strings.Join(names, " or ")
}

// Proof decides whether a source may be removed. Files can be made to collide in the default hash, and not in this one.
const Proof = BLAKE3 + sparseSuffix
