package index

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"ringsync/internal/model/meta"
)

// memory is a file.
type memory []byte

func (m *memory) ReadAt(p []byte, at int64) (int, error) { return bytes.NewReader(*m).ReadAt(p, at) }

func (m *memory) WriteAt(p []byte, at int64) (int, error) {
	*m = append(*m, make([]byte, max(0, int(at)+len(p)-len(*m)))...)
	return copy((*m)[at:], p), nil
}

const snapshotID = "2025-03-02T021152Z"

func build(t *testing.T, limit int, entries []Entry) *memory {
	t.Helper()
	b, file := NewBuilder(&memory{}), &memory{}
	b.limit = limit
	for _, e := range entries {
		b.Add(e)
	}
	if _, err := b.Write(file, snapshotID); err != nil {
		t.Fatal(err)
	}
	return file
}

func below(file *memory, top string) (entries []Entry, err error) {
	r, err := Open(file, snapshotID)
	if err != nil {
		return nil, err
	}
	for e, err := range r.Below(top) {
		if err != nil {
			return nil, err
		}
		entries = append(entries, *e)
	}
	return entries, nil
}

func TestRandomEntriesAreSortedAndFound(t *testing.T) {
	random, byPath := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
	names := []string{"a", "a b", "a.b", "a\x01", "\xff", "a-rather-long-name", "b"}
	var entries []Entry
	for len(entries) < 1500 {
		var parts []string
		for range 1 + random.IntN(5) {
			parts = append(parts, names[random.IntN(len(names))])
		}
		if path := strings.Join(parts, "/"); !byPath[path] {
			byPath[path] = true
			entries = append(entries, Entry{
				Path: path, Type: meta.File, Size: random.Int64N(1 << 40), Ino: random.Uint64(), Sum: SumOfLink(path),
				Mtime: meta.Time{Sec: int64(random.Uint64()), Nsec: random.Int64N(1e9)},
			})
		}
	}
	stale := entries[0]
	stale.Stale = 5
	file := build(t, 200, append([]Entry{stale}, entries...))
	slices.SortFunc(entries, func(a, b Entry) int { return slices.Compare(strings.Split(a.Path, "/"), strings.Split(b.Path, "/")) })

	for _, top := range []string{".", "a", "a/b", "\xff", "b/a.b/a", "absent", "\x01"} {
		want := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return top != "." && !strings.HasPrefix(e.Path+"/", top+"/") })
		if got, err := below(file, top); err != nil || !slices.Equal(got, want) {
			t.Errorf("below %q: %d entries, want %d: %v", top, len(got), len(want), err)
		}
	}
	r, _ := Open(file, snapshotID)
	for _, e := range entries {
		found, _ := r.Find(e.Path)
		absent, _ := r.Find(e.Path + "x")
		source := meta.Stat{ID: meta.ID{Ino: e.Ino}, Size: e.Size, Mtime: e.Mtime}
		renamed := r.FindSource(&source)
		source.Size++
		if found == nil || *found != e || absent != nil || renamed == nil || *renamed != e || r.FindSource(&source) != nil {
			t.Fatalf("%q: found %v, %v and %v", e.Path, found, absent, renamed)
		}
	}
}

func storedEntries() []Entry {
	entries := []Entry{
		{Path: "d", Type: meta.Directory},
		{Path: "d/caf\xe9\n", Type: meta.File, Size: 3, Mtime: meta.Time{Sec: -5, Nsec: 7}, Sum: Sum{1, 15: 2}, Ino: 1 << 63, Ctime: meta.Time{Sec: 1 << 40}, Added: true, NoXattrs: true},
		{Path: "d/fifo", Type: meta.FIFO, Stale: 1},
		{Path: "d/link", Type: meta.Symlink, Sum: SumOfLink("../x")},
		{Path: "d.db", Type: meta.File, Size: 1 << 33, Stale: 1740794657, Unproven: true},
	}
	for i := range blockEntries {
		entries = append(entries, Entry{Path: fmt.Sprintf("f%03d", i), Type: meta.File, Size: 1, Ino: uint64(500 - i)})
	}
	return entries
}

func TestFormat1IsRead(t *testing.T) {
	stored, err := os.ReadFile("testdata/format1.index")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := below((*memory)(&stored), "."); err != nil || !slices.Equal(got, storedEntries()) {
		t.Fatal(got, err)
	}
	want := Totals{Files: 130, Bytes: 1<<33 + 131, AddedFiles: 1, AddedBytes: 3, Stale: 1, Unproven: 1}
	if got, err := ReadTotals(bytes.NewReader(stored[:headSize]), snapshotID); got != want {
		t.Fatal(got, err)
	}
}

func TestAnyDamageIsNoticed(t *testing.T) {
	file := *build(t, batchEntries, storedEntries())
	for i := range file {
		flipped, cut := slices.Clone(file), file[:i]
		flipped[i] ^= 0x40
		for _, damaged := range []memory{flipped, cut} {
			if _, err := below(&damaged, "."); !errors.Is(err, ErrDamaged) {
				t.Fatalf("at byte %d: %v", i, err)
			}
		}
	}
	if _, err := Open(&file, "2025-03-01T020417Z"); !errors.Is(err, ErrDamaged) {
		t.Fatalf("for another snapshot: %v", err)
	}
	file[len(magicStem)] = '2'
	if _, err := Open(&file, snapshotID); !errors.Is(err, ErrNewer) {
		t.Fatal(err)
	}
}
