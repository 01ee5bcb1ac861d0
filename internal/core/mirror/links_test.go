package mirror

import (
	"slices"
	"testing"

	"ringsync/internal/model/meta"
)

func TestAGroupOfLinksIsReleasedOnce(t *testing.T) {
	for name, row := range map[string]struct {
		seen             int
		following        bool
		inWalk, atTheEnd []int // the sizes of the groups
	}{
		"every name is selected":   {seen: 3, inWalk: []int{3}},
		"one lies outside":         {seen: 2, atTheEnd: []int{2}},
		"symlinks bring more":      {seen: 5, following: true, atTheEnd: []int{5}},
		"a name is made meanwhile": {seen: 4, inWalk: []int{3}, atTheEnd: []int{1}},
	} {
		var groups linkGroups
		var inWalk, atTheEnd []int
		for range row.seen {
			if whole := groups.add(place{}, &meta.Stat{Links: 3}, row.following); whole != nil {
				inWalk = append(inWalk, len(whole))
			}
		}
		for rest := groups.takeIncomplete(); rest != nil; rest = groups.takeIncomplete() {
			atTheEnd = append(atTheEnd, len(rest))
		}
		if !slices.Equal(inWalk, row.inWalk) || !slices.Equal(atTheEnd, row.atTheEnd) {
			t.Errorf("%s: got %v during the walk, and %v after it", name, inWalk, atTheEnd)
		}
	}
}

func TestOnlyTheSurplusWorkersLeave(t *testing.T) {
	for _, row := range []struct{ running, wanted, leave int64 }{{4, 4, 0}, {4, 8, 0}, {4, 1, 3}} {
		var c crew
		c.running.Store(row.running)
		c.wanted.Store(row.wanted)
		var left int64
		for range row.running {
			if c.isSurplus() {
				left++
			}
		}
		if left != row.leave {
			t.Errorf("%+v: %d left", row, left)
		}
	}
}
