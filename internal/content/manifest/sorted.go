package manifest

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"sync"

	"ringsync/internal/content/digest"
	"ringsync/internal/model/meta"
)

// batchSize is how many entries are held at full size.
const batchSize = 8192

// Sorted takes entries from any goroutine, and gives them back in the byte order of their paths.
//
// It sorts each batch and packs it. A packed path keeps only what differs from
// the one before, so a file costs little more than its hash and its own name.
type Sorted struct {
	mu      sync.Mutex
	batch   []Entry
	packed  [][]byte
	scratch []byte
	readers meta.Audience
}

// ShowOnlyTo says who may know the name and the content of an entry.
func (s *Sorted) ShowOnlyTo(who meta.Audience) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readers = s.readers.And(who)
}

// Readers returns who may read all the lines. It comes after the last Add.
func (s *Sorted) Readers() meta.Audience { return s.readers }

// Add takes an entry.
func (s *Sorted) Add(e Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batch = append(s.batch, e)
	if len(s.batch) == batchSize {
		s.pack()
	}
}

func (s *Sorted) pack() {
	slices.SortFunc(s.batch, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	out, before := s.scratch[:0], ""
	for _, e := range s.batch {
		common := 0
		for common < min(len(before), len(e.Path)) && before[common] == e.Path[common] {
			common++
		}
		out = binary.AppendUvarint(out, uint64(common))
		out = binary.AppendUvarint(out, uint64(len(e.Path)-common))
		out = append(out, e.Path[common:]...)
		out = append(out, byte(e.Hashes))
		out = append(out, e.digits()...)
		before = e.Path
	}
	s.packed = append(s.packed, bytes.Clone(out))
	s.batch, s.scratch = s.batch[:0], out
}

// cursor is a place in a packed batch.
type cursor struct {
	path   []byte
	hashes digest.Set
	sum    []byte
	rest   []byte
}

func (c *cursor) advance() (ok bool) {
	if len(c.rest) == 0 {
		return false
	}
	common := c.number()
	own := c.take(c.number())
	c.path = append(c.path[:common], own...)
	c.hashes = digest.Set(c.take(1)[0])
	c.sum = c.take(c.hashes.Likeliest().Size())
	return true
}

func (c *cursor) number() int {
	n, width := binary.Uvarint(c.rest)
	c.rest = c.rest[width:]
	return int(n)
}

func (c *cursor) take(length int) []byte {
	taken := c.rest[:length]
	c.rest = c.rest[length:]
	return taken
}

// Lines yields each line, which is valid until the next. It comes after the last Add.
func (s *Sorted) Lines(yield func(line []byte) bool) {
	s.pack()
	var waiting []*cursor // the one whose path comes first is at the end
	enqueue := func(c *cursor) {
		if c.advance() {
			at, _ := slices.BinarySearchFunc(waiting, c, func(a, b *cursor) int { return bytes.Compare(b.path, a.path) })
			waiting = slices.Insert(waiting, at, c)
		}
	}
	for _, batch := range s.packed {
		enqueue(&cursor{rest: batch})
	}
	var line []byte
	for len(waiting) > 0 {
		c := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		line = appendLine(line[:0], c.hashes, c.sum, c.path)
		if !yield(line) {
			return
		}
		enqueue(c)
	}
}

// Save writes the manifest.
func (s *Sorted) Save(to io.Writer) error {
	out := bufio.NewWriterSize(to, 64<<10)
	for line := range s.Lines {
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}
