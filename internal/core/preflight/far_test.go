package preflight

import (
	"errors"
	"os"
	"testing"

	"ringsync/internal/model/problem"
	"ringsync/internal/test/testenv"
	"ringsync/internal/tree/filter"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

func TestFarSourceMustBeApartFromTheDestination(t *testing.T) {
	base, err := operand.Real(t.TempDir())
	testenv.Check(t, err)
	testenv.Check(t, os.MkdirAll(base+"/top/src/sub", 0o755))
	rules := &filter.Rules{}
	testenv.Check(t, rules.Exclude("/left-out"))
	file := func(src, dst string) operand.Pair { return operand.Pair{SrcName: src, DstName: dst} }

	for _, c := range []struct {
		dest string
		pair operand.Pair
		want problem.Code
	}{
		{dest: "/top/src", want: problem.SameDirectory},
		{dest: "/top", want: problem.SourceInDest},
		{dest: "", want: problem.SourceInDest},
		{dest: "/top/src/sub", want: problem.DestInSource},
		{dest: "/top/src/new/deeper", want: problem.DestInSource},
		{dest: "/top/src/left-out/copy"},
		{dest: "/top/src2"},
		{dest: "/top/src", pair: file("a", "a"), want: problem.SameFile},
		{dest: "/top/src", pair: file("a", "b")},
		{dest: "/top/src/sub", pair: file("a", "a")},
		{dest: "/top", pair: file("a", "a")},
	} {
		// Another machine has its own device numbers. Its inodes are ours only if a file server is involved.
		for _, seen := range []string{"here", "through a file server", "on a clone"} {
			far, want := FarSource{Spelled: "host:src", Lineage: operand.Lineage(base + "/top/src")}, c.want
			for i := 0; seen != "here" && i < len(far.Lineage); i++ {
				far.Lineage[i].ID.Dev |= 1 << 63
				far.Lineage[i].Served = seen == "through a file server"
			}
			if seen == "on a clone" {
				want = problem.None
			}
			err := far.CheckApart(c.pair, base+c.dest, walk.Options{Filter: rules})
			if want == problem.None && err != nil || want != problem.None && !errors.Is(err, want) {
				t.Errorf("%q, %+v, %s: got %v, want %v", c.dest, c.pair, seen, err, want)
			}
		}
	}
}
