package source_test

import (
	"testing"

	"ringsync/engine"
	"ringsync/internal/core/source"
	"ringsync/internal/core/source/sourcetest"
	"ringsync/internal/test/testenv"
	"ringsync/internal/tree/filter"
	"ringsync/walk"
)

// With rw every request completes at once, and with uring a fetch completes later.
func TestLocal(t *testing.T) {
	for _, name := range []string{"rw", "uring"} {
		t.Run(name, func(t *testing.T) {
			if name == "uring" {
				testenv.NeedRing(t)
			}
			sourcetest.Run(t, func(t *testing.T, root string) source.Source {
				rules := &filter.Rules{}
				testenv.Check(t, rules.Exclude("left-out"))
				local, err := source.Open(source.Options{Root: root, Select: walk.Options{Filter: rules}, Transfer: source.Transfer{
					OpenEngine: func(pace func(int)) (engine.Engine, error) { return engine.Open(name, engine.Options{Pace: pace}) },
				}})
				testenv.Check(t, err)
				t.Cleanup(local.Close)
				return local
			})
		})
	}
}
