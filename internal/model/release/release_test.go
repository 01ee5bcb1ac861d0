package release

import (
	"testing"
	"testing/fstest"
)

func TestOnlyCodeMakesAnotherBuild(t *testing.T) {
	for name, matters := range map[string]bool{"go.mod": true, "a/a.go": true, "a/b/new.go": true, "a/a_test.go": false, "a/a.go.orig": false} {
		source := fstest.MapFS{"go.mod": {Data: []byte("1")}, "a/a.go": {Data: []byte("1")}}
		before := hashOf(source)
		source[name] = &fstest.MapFile{Data: []byte("2")}
		if changed := hashOf(source) != before; changed != matters {
			t.Errorf("%s: changed is %v", name, changed)
		}
	}
}
