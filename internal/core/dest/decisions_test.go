package dest

import (
	"testing"

	"ringsync/internal/model/problem"
)

func TestMeansFull(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		needed, free, total, earlier int64
		want                         bool
	}{
		"the first that does not fit": {10 * mib, 5 * mib, 100 * mib, 0, false},
		"the second":                  {10 * mib, 5 * mib, 100 * mib, 1, true},
		"next to nothing is left":     {10 * mib, 4096, 100 * mib, 0, true},
		"most of the filesystem":      {60 * mib, 0, 100 * mib, 1, false},
		"huge":                        {2 << 30, 0, 1 << 40, 1, false},
	} {
		var tree Tree
		tree.misfits.Store(c.earlier)
		if got := tree.meansFull(&noRoom{problem.Problem{Count: c.needed, Limit: c.free}, c.total}); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestIsPortableName(t *testing.T) {
	for name, want := range map[string]bool{"a b.txt": true, ".é": true, "a.": false, "a ": false, "a:b": false, "a\nb": false, "\xff": false} {
		if got := isPortableName(name); got != want {
			t.Errorf("%q: got %v", name, got)
		}
	}
}

func TestTouchesProtected(t *testing.T) {
	var set PathSet
	set.Add("a/backups")
	tree := Tree{cfg: Config{Protected: []PathSet{set}}}
	for dir, want := range map[string]bool{".": true, "a": true, "a/backups": true, "A/Backups/x": true, "a/backups2": false, "b": false} {
		if got := tree.touchesProtected(dir); got != want {
			t.Errorf("%s: got %v", dir, got)
		}
	}
}
