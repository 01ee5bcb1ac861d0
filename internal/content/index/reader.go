package index

import (
	"io"
	"iter"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"ringsync/internal/model/meta"
)

// cachedBlocks bounds a reader's memory, at about 5 MB.
const cachedBlocks = 256

// Reader reads an index. Any goroutine may use it. The file stays the caller's to close.
type Reader struct {
	Totals Totals

	file    io.ReaderAt
	blocks  []block
	cache   [cachedBlocks]atomic.Pointer[decoded]
	sources func() []uint64
}

type decoded struct {
	number  int
	entries []Entry
}

// ReadTotals reads only the head.
func ReadTotals(file io.ReaderAt, id string) (Totals, error) {
	h, err := readHead(file, id)
	return h.Totals, err
}

// Open reads the head and the table of contents. Each block is checked when it is read.
// An index that was written for another id counts as damaged.
func Open(file io.ReaderAt, id string) (*Reader, error) {
	h, err := readHead(file, id)
	if err != nil {
		return nil, err
	}
	contents, err := readPart(file, h.Contents)
	if err != nil {
		return nil, err
	}
	r := &Reader{Totals: h.Totals, file: file}
	r.sources = sync.OnceValue(r.listSources)
	if r.blocks, err = decodeContents(contents); err != nil {
		return nil, err
	}
	return r, nil
}

// blockOf returns the only block that can hold a path, or -1.
func (r *Reader) blockOf(path string) int {
	i, found := slices.BinarySearchFunc(r.blocks, path, func(b block, path string) int { return Compare(b.first, path) })
	if found {
		return i
	}
	return i - 1
}

func (r *Reader) cached(number int) ([]Entry, error) {
	slot := &r.cache[number%cachedBlocks]
	if have := slot.Load(); have != nil && have.number == number {
		return have.entries, nil
	}
	entries, err := readBlock(r.file, r.blocks[number].extent)
	if err != nil {
		return nil, err
	}
	slot.Store(&decoded{number, entries})
	return entries, nil
}

// Find returns nil if the path has no entry. The entry must not be changed.
func (r *Reader) Find(path string) (*Entry, error) {
	number := r.blockOf(path)
	if number < 0 {
		return nil, nil
	}
	entries, err := r.cached(number)
	if i, found := sort.Find(len(entries), func(i int) int { return Compare(path, entries[i].Path) }); found {
		return &entries[i], nil
	}
	return nil, err
}

// Below yields, in order, the entry at top and those below it; for ".", all. An error comes last.
// An entry that is kept holds its whole block in memory.
func (r *Reader) Below(top string) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		first := 0
		if top != "." {
			first = max(0, r.blockOf(top))
		}
		for e, err := range stream(r.file, r.blocks[first:]) {
			if err != nil || IsAtOrBelow(e.Path, top) {
				if !yield(e, err) {
					return
				}
			} else if Compare(e.Path, top) > 0 {
				return
			}
		}
	}
}

func stream(file io.ReaderAt, blocks []block) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		for _, b := range blocks {
			entries, err := readBlock(file, b.extent)
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range entries {
				if !yield(&entries[i], nil) {
					return
				}
			}
		}
	}
}

// blockBits is the low bits of a number in sources, which say in which block an inode is. The rest are the inode's own low bits.
const blockBits = 24

// listSources takes 8 bytes for each file. It passes over a damaged block.
func (r *Reader) listSources() []uint64 {
	sources := make([]uint64, 0, max(0, min(r.Totals.Files, int64(len(r.blocks))*blockEntries)))
	for number := range min(len(r.blocks), 1<<blockBits) {
		entries, _ := r.cached(number)
		for i := range entries {
			if ino := entries[i].Ino; ino != 0 {
				sources = append(sources, ino<<blockBits|uint64(number))
			}
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// FindSource returns, under whatever path, a file whose source had this inode, size and mtime; or else nil.
func (r *Reader) FindSource(st *meta.Stat) *Entry {
	const mostBlocks = 16 // some filesystems give many files one number
	sources, key := r.sources(), st.ID.Ino<<blockBits
	first, _ := slices.BinarySearch(sources, key)
	for _, source := range sources[first:min(first+mostBlocks, len(sources))] {
		if source>>blockBits != key>>blockBits {
			break
		}
		entries, _ := r.cached(int(source - key))
		for i := range entries {
			if e := &entries[i]; e.Ino == st.ID.Ino && e.Size == st.Size && e.Mtime == st.Mtime {
				return e
			}
		}
	}
	return nil
}
