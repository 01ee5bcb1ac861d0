package walk

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sort"
	"strings"
	"sync"
)

// pathSet holds a List's paths in little more room than their text takes.
//
// A path is stored as its key: each of its names, followed by a NUL byte. Once
// the keys are sorted, a directory and all below it are one run of records.
type pathSet struct {
	chunks  []*strings.Builder // the keys; one growing buffer would need twice the room
	records []record

	mu     sync.Mutex // several walks may be the first to need the order
	sorted bool
}

// A record is one path. From the top, its bits are the key's chunk, its offset
// there, its length, and the marks.
type record uint64

// marks say how a path came into the list.
type marks uint8

const (
	named   marks = 1 << iota // by Add, so it and the directories above it must exist
	opened                    // its own entries are selected
	subtree                   // everything below it is selected
)

const (
	markBits, lengthBits, offsetBits = 3, 24, 18

	chunkSize = 1 << offsetBits
)

func (r record) marks() marks { return marks(r & (1<<markBits - 1)) }

func (s *pathSet) key(r record) string {
	length := r >> markBits & (1<<lengthBits - 1)
	start := r >> (markBits + lengthBits)
	return s.chunks[start/chunkSize].String()[start%chunkSize:][:length]
}

func (s *pathSet) add(path string, m marks) error {
	room := len(path) + 1
	if room >= 1<<lengthBits {
		return errors.New("the path is too long")
	}
	if len(s.chunks) == 0 {
		s.chunks = append(s.chunks, &strings.Builder{})
	} else if s.chunks[len(s.chunks)-1].Len()+room >= chunkSize {
		next := &strings.Builder{}
		next.Grow(max(chunkSize, room))
		s.chunks = append(s.chunks, next)
	}
	last := len(s.chunks) - 1
	chunk := s.chunks[last]
	offset := chunk.Len()
	for name := range strings.SplitSeq(path, "/") {
		if name != "" && name != "." {
			chunk.WriteString(name)
			chunk.WriteByte(0)
		}
	}
	start, length := record(last*chunkSize+offset), record(chunk.Len()-offset)
	s.records = append(s.records, (start<<lengthBits|length)<<markBits|record(m))
	s.sorted = false
	return nil
}

// root returns all the paths, after it has sorted them and merged duplicates.
func (s *pathSet) root(ctx context.Context) (listed, error) {
	if s == nil {
		return listed{}, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.sorted {
		err := sortUntilCancelled(ctx, s.records, func(a, b record) int { return strings.Compare(s.key(a), s.key(b)) })
		if err != nil {
			return listed{}, err
		}
		kept := s.records[:0]
		for _, r := range s.records {
			if last := len(kept) - 1; last >= 0 && s.key(kept[last]) == s.key(r) {
				kept[last] |= record(r.marks())
			} else {
				kept = append(kept, r)
			}
		}
		s.records, s.sorted = kept, true
	}
	return listed{set: s, records: s.records}, nil
}

// listed is the paths at and below one name. With none, the list lacks the name.
type listed struct {
	set     *pathSet
	records []record
	common  int // the length of the name's own key, with which all of theirs start
}

func (l listed) exists() bool { return len(l.records) > 0 }

// rest is the part of a record's key that lies below the name.
func (l listed) rest(i int) string { return l.set.key(l.records[i])[l.common:] }

func (l listed) nextName(i int) string {
	name, _, _ := strings.Cut(l.rest(i), "\x00")
	return name
}

// has reports whether the name's own path is in the list with this mark.
func (l listed) has(m marks) bool {
	return l.exists() && l.rest(0) == "" && l.records[0].marks()&m != 0
}

func (l listed) hasChildren() bool { return l.exists() && l.rest(len(l.records)-1) != "" }

func (l listed) isUsedAsDirectory() bool { return l.hasChildren() || l.has(opened) }

// isDemanded reports a name that has to exist.
func (l listed) isDemanded() bool {
	return slices.ContainsFunc(l.records, func(r record) bool { return r.marks()&named != 0 })
}

func (l listed) child(name string) listed {
	first := sort.Search(len(l.records), func(i int) bool { return l.nextName(i) >= name })
	if name == "" || first == len(l.records) || l.nextName(first) != name {
		return listed{}
	}
	return l.childAt(first, name)
}

// childAt finds where the child's records end. Most runs are short, so it looks nearby first.
func (l listed) childAt(first int, name string) listed {
	within := 1
	for first+within < len(l.records) && l.nextName(first+within) == name {
		within *= 2
	}
	within = min(within, len(l.records)-first)
	count := sort.Search(within, func(i int) bool { return l.nextName(first+i) != name })
	return listed{l.set, l.records[first : first+count], l.common + len(name) + 1}
}

// children yields each child with the index of its first record.
func (l listed) children() iter.Seq2[int, listed] {
	return func(yield func(int, listed) bool) {
		for i := 0; i < len(l.records); {
			name := l.nextName(i)
			if name == "" { // the directory's own record
				i++
				continue
			}
			child := l.childAt(i, name)
			if !yield(i, child) {
				return
			}
			i += len(child.records)
		}
	}
}
