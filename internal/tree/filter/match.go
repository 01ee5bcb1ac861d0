package filter

import "strings"

// step is one piece of a pattern that has wildcards.
type step struct {
	takes *byteSet // if nil, it takes only the byte below
	only  byte
	stars uint8 // 1 for *, which takes no slash; 2 for **; 0 takes one byte
}

func (s step) isLiteral() bool { return s.stars == 0 && s.takes == nil }

func (s step) accepts(b byte) bool {
	if s.takes == nil {
		return s.only == b
	}
	return s.takes.has(b)
}

type byteSet [4]uint64

func (s *byteSet) add(b byte)      { s[b/64] |= 1 << (b % 64) }
func (s *byteSet) has(b byte) bool { return s[b/64]&(1<<(b%64)) != 0 }

// matchSteps reports whether the steps take all of text. On a mismatch only the
// latest * and the latest ** need to take more, so the time is never exponential.
func matchSteps(steps []step, text string) bool {
	for len(steps) > 0 && steps[len(steps)-1].stars == 0 {
		if text == "" || !steps[len(steps)-1].accepts(text[len(text)-1]) {
			return false
		}
		steps, text = steps[:len(steps)-1], text[:len(text)-1]
	}
	type position struct{ step, text int }
	var at, afterStar, afterDouble position // a step of 0 means that there has been none
	for at.text < len(text) {
		more := at.step < len(steps)
		switch {
		case more && steps[at.step].stars == 1:
			at.step++
			afterStar = at
		case more && steps[at.step].stars == 2:
			at.step++
			afterStar, afterDouble = position{}, at
		case more && steps[at.step].accepts(text[at.text]):
			at.step++
			at.text++
		case afterStar.step > 0 && text[afterStar.text] != '/':
			afterStar.text++
			at = afterStar
		case afterDouble.step > 0:
			afterDouble.text++
			at, afterStar = afterDouble, position{}
		default:
			return false
		}
	}
	for at.step < len(steps) && steps[at.step].stars > 0 {
		at.step++
	}
	return at.step == len(steps)
}

// lastNames returns the end of path that has count names, or all of a shorter path.
func lastNames(path string, count int) string {
	start := len(path)
	for ; count > 0 && start >= 0; count-- {
		start = strings.LastIndexByte(path[:start], '/')
	}
	return path[start+1:]
}

// fingerprint has a bit for each byte of a text, and one for each pair of
// neighbours. A pattern can match only a text that has all the bits of its
// literal parts. That test turns most rules down in a nanosecond or two.
type fingerprint struct{ bytes, pairs uint64 }

func fingerprintOf(text string) (f fingerprint) {
	if len(text) > 512 { // it would have nearly every bit
		return fingerprint{^uint64(0), ^uint64(0)}
	}
	f.add(text)
	return f
}

func (f *fingerprint) add(text string) {
	for i := range len(text) {
		f.bytes |= 1 << spread(0, text[i])
		if i > 0 {
			f.pairs |= 1 << spread(text[i-1], text[i])
		}
	}
}

// spread hashes two bytes to a number below 64.
func spread(a, b byte) uint32 { return (uint32(a)<<8 | uint32(b)) * 0x9e3779b1 >> 26 }

func (f fingerprint) covers(other fingerprint) bool {
	return other.bytes&^f.bytes|other.pairs&^f.pairs == 0
}

// subject is an entry that is being matched, with what all rules want to know of it.
type subject struct {
	path, name           string
	isDir                bool
	pathPrint, namePrint fingerprint
}

func newSubject(path string, isDir bool) subject {
	name := lastNames(path, 1)
	return subject{path, name, isDir, fingerprintOf(path), fingerprintOf(name)}
}
