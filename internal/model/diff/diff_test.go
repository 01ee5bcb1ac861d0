package diff

import (
	"slices"
	"testing"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

func TestPathsSortLikeATree(t *testing.T) {
	want := []string{".", "-x", "a", "a/b", "a/b/c", "a-b", "a.b", "b"}
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, comparePaths)
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestRoomCountsGrowthAndOneOldCopy(t *testing.T) {
	const mib = 1 << 20
	c := NewCollector()
	for path, sizes := range map[string][2]int64{"grown": {3 * mib, 2 * mib}, "shrunk": {mib, 9 * mib}, "new": {1, 0}} {
		c.Add(event.Action{Verb: event.Copy, Path: path, Type: meta.File, Size: sizes[0], Change: plan.Change{OldSize: sizes[1]}})
	}
	c.Add(event.Action{Verb: event.Link, Path: "link", Type: meta.File, Size: 5 * mib})
	if _, totals := c.Result(); totals.Needed != 3*mib+4096 || totals.Files != 3 || totals.Bytes != 4*mib+1 {
		t.Errorf("got %+v", totals)
	}
}
