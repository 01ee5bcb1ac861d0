package protocol

import (
	"testing"

	"ringsync/internal/op/watch"
)

func TestNoEndCanNameAChangeOutsideTheTree(t *testing.T) {
	for path, isSound := range map[string]bool{".": true, "a/b": true, "..": false, "a/../..": false, "/etc": false, "": false} {
		changes := watch.Changes{Dirs: map[string]bool{path: true}}
		for _, m := range []Message{&Changed{changes}, &Away{[]string{path}}, &Task{Lookout: &Lookout{Round: watch.Round{Changes: changes}}}} {
			e := Encode(m)
			if _, err := Decode(e.kind, e.body); (err == nil) != isSound {
				t.Errorf("%T with %q: %v", m, path, err)
			}
		}
	}
}
