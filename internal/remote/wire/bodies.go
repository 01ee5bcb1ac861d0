package wire

import (
	"math/bits"
	"sync"
)

// spareBodies keeps the bodies of large messages, by their capacity. Without it, all
// content would pass through memory that is new, and the collector would run every few MiB.
type spareBodies [bodySizes]sync.Pool

// Capacities are powers of two, and a little more for the fields that come before a piece of content.
const (
	smallestBody, bodySizes = 1 << 10, 9 // up to maxFrame
	roomForFields           = 32
)

// bodySize returns the number of the least capacity that holds a length, if bodies of that length are kept.
func bodySize(length int) (size int, kept bool) {
	size = bits.Len(uint(max(length-roomForFields-1, 0) / smallestBody))
	return size, length > smallestBody/2 && size < bodySizes
}

func (s *spareBodies) get(length int) []byte {
	size, kept := bodySize(length)
	if !kept {
		return make([]byte, length)
	}
	if body, ok := s[size].Get().(*[]byte); ok {
		return (*body)[:length]
	}
	return make([]byte, length, smallestBody<<size+roomForFields)
}

func (s *spareBodies) put(body []byte) {
	if size, kept := bodySize(len(body)); kept {
		s[size].Put(new(body))
	}
}
