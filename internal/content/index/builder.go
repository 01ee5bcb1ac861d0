package index

import (
	"cmp"
	"container/heap"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/s2"
)

// batchEntries bounds a builder's memory, at about 5 MB.
const batchEntries = 1 << 15

// Scratch is an empty file for a builder's own use.
type Scratch interface {
	io.ReaderAt
	io.WriterAt
}

// Builder takes entries in any order, from any goroutine. It sorts them in batches, which wait in a scratch file.
type Builder struct {
	mu      sync.Mutex
	limit   int
	batch   []*Entry
	room    []Entry // for the next few, which saves an allocation each
	scratch Scratch
	spilled blockWriter
	batches [][]block
}

// NewBuilder returns an empty one. The scratch file stays the caller's to close.
func NewBuilder(scratch Scratch) *Builder {
	return &Builder{limit: batchEntries, scratch: scratch, spilled: blockWriter{file: scratch}}
}

// Add leaves any error to Write. Of two entries for one path, one that is not stale wins.
func (b *Builder) Add(e Entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.room) == 0 {
		b.room = make([]Entry, blockEntries)
	}
	b.room[0] = e
	if b.batch, b.room = append(b.batch, &b.room[0]), b.room[1:]; len(b.batch) < b.limit {
		return
	}
	slices.SortFunc(b.batch, compareEntries)
	for _, e := range b.batch {
		b.spilled.add(e)
	}
	b.batches, b.batch = append(b.batches, b.spilled.finish()), b.batch[:0]
}

func compareEntries(a, b *Entry) int {
	if order := Compare(a.Path, b.Path); order != 0 {
		return order
	}
	return cmp.Compare(uint64(a.Stale), uint64(b.Stale))
}

// Write stores all entries so far, as the index of a snapshot, in an empty file, which the caller flushes. More may be added afterwards.
func (b *Builder) Write(file io.WriterAt, id string) (Totals, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	h := head{Owner: ownerOf(id)}
	w, last := blockWriter{file: file, offset: int64(headSize)}, ""
	err := b.merge(func(e *Entry) {
		if e.Path != last {
			h.add(e)
			w.add(e)
		}
		last = e.Path
	})
	contents := encodeContents(w.finish())
	h.Contents = extent{w.offset, int64(len(contents))}
	w.writeAt(contents, w.offset)
	w.writeAt(h.encode(), 0)
	return h.Totals, cmp.Or(err, w.err)
}

func (b *Builder) merge(take func(*Entry)) error {
	if b.spilled.err != nil {
		return b.spilled.err
	}
	slices.SortFunc(b.batch, compareEntries)
	var open cursors
	waiting := []*cursor{{entries: b.batch}}
	for _, blocks := range b.batches {
		waiting = append(waiting, &cursor{blocks: blocks})
	}
	for _, c := range waiting {
		if err := c.fill(b.scratch); err != nil {
			return err
		}
		if len(c.entries) > 0 {
			heap.Push(&open, c)
		}
	}
	for len(open) > 0 {
		c := open[0]
		take(c.entries[0])
		c.entries = c.entries[1:]
		if err := c.fill(b.scratch); err != nil {
			return err
		}
		if len(c.entries) == 0 {
			heap.Pop(&open)
		} else {
			heap.Fix(&open, 0)
		}
	}
	return nil
}

// cursor is the rest of a sorted batch.
type cursor struct {
	entries []*Entry
	blocks  []block
}

func (c *cursor) fill(file io.ReaderAt) error {
	if len(c.entries) > 0 || len(c.blocks) == 0 {
		return nil
	}
	entries, err := readBlock(file, c.blocks[0].extent)
	c.entries, c.blocks = make([]*Entry, len(entries)), c.blocks[1:]
	for i := range entries {
		c.entries[i] = &entries[i]
	}
	return err
}

// cursors is a heap.
type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return compareEntries(h[i].entries[0], h[j].entries[0]) < 0 }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(*cursor)) }
func (h *cursors) Pop() any          { *h = (*h)[:len(*h)-1]; return nil }

// blockWriter writes sorted entries as blocks. It keeps its first error.
type blockWriter struct {
	file   io.WriterAt
	offset int64 // after the last block
	err    error
	blocks []block

	first         string
	count         int
	before        Entry
	plain, packed []byte
	unwritten     []byte
}

func (w *blockWriter) add(e *Entry) {
	const writeSize = 256 << 10
	if w.count == 0 {
		w.first = strings.Clone(e.Path) // which may be part of a larger string
	}
	w.plain = appendEntry(w.plain, e, &w.before)
	if w.count++; w.count == blockEntries {
		w.endBlock()
	}
	if len(w.unwritten) >= writeSize {
		w.flush()
	}
}

func (w *blockWriter) endBlock() {
	w.packed = seal(s2.EncodeSnappy(w.packed[:cap(w.packed)], w.plain))
	at := extent{w.offset, int64(len(w.packed))}
	w.blocks, w.unwritten, w.offset = append(w.blocks, block{at, w.first}), append(w.unwritten, w.packed...), at.Offset+at.Length
	w.plain, w.count, w.before = w.plain[:0], 0, Entry{}
}

func (w *blockWriter) flush() {
	w.writeAt(w.unwritten, w.offset-int64(len(w.unwritten)))
	w.unwritten = w.unwritten[:0]
}

func (w *blockWriter) writeAt(data []byte, offset int64) {
	if w.err == nil {
		_, w.err = w.file.WriteAt(data, offset)
	}
}

// finish returns the blocks since its last call.
func (w *blockWriter) finish() (blocks []block) {
	if w.count > 0 {
		w.endBlock()
	}
	w.flush()
	blocks, w.blocks = w.blocks, nil
	return blocks
}
