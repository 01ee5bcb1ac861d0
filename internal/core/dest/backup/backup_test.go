package backup

import (
	"testing"

	"ringsync/internal/tree/operand"
)

func TestWants(t *testing.T) {
	beside, apart := &Store{Suffix: "~"}, &Store{Suffix: "~", Place: &operand.Place{}}
	for i, c := range []struct {
		store *Store
		name  string
		fate  Fate
		want  bool
	}{
		{nil, "a", Replaced, false},
		{beside, "a", Removed, true},
		{beside, "a~", Removed, false},
		{beside, "a~", Replaced, true},
		{beside, "a~", Overwritten, true},
		{apart, "a~", Removed, true},
	} {
		if got := c.store.Wants(c.name, c.fate); got != c.want {
			t.Errorf("case %d: got %v", i, got)
		}
	}
}
