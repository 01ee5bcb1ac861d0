package rsync

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestRsyncModeSortsMoreThanItHolds(t *testing.T) {
	const count = 1000
	dir := t.TempDir()
	s := sorter{limit: 4000, dir: dir}
	var want, got []record
	for i := range count {
		key := fmt.Sprintf("\x00%03d", i*387%count)
		want = append(want, record{key: key, printed: key + "\xff", finished: key})
		if err := s.add(want[i]); err != nil || s.held >= s.limit {
			t.Fatalf("holds %d bytes: %v", s.held, err)
		}
	}
	if names, _ := os.ReadDir(dir); len(names) > 0 {
		t.Errorf("the file has a name: %v", names)
	}
	slices.SortFunc(want, compareRecords)
	if err := s.drain(func(r record) { got = append(got, r) }); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %d records, %v: %q", len(got), err, got)
	}
}

func TestRsyncModeLosesNoLineWithoutATemporaryFile(t *testing.T) {
	s := sorter{limit: 1, dir: filepath.Join(t.TempDir(), "missing")}
	if s.add(record{printed: "line"}) == nil {
		t.Fatal("no error")
	}
	var got string
	if err := s.drain(func(r record) { got += r.printed }); err != nil || got != "line" {
		t.Errorf("got %q, %v", got, err)
	}
}
