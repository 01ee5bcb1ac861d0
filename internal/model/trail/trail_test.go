package trail

import "testing"

func TestPathsKeepTheirTextAndShareTheirDirectories(t *testing.T) {
	var follower Follower
	made := map[string]*Path{".": nil}
	for _, text := range []string{"a", "a/b/c", "a/b/d", "a/bb/d", "a/b", "x/b/e", "y"} {
		made[text] = follower.To(text)
	}
	for text, path := range made {
		if path.String() != text || path.Len() != len(text) {
			t.Errorf("%q became %q, of length %d", text, path, path.Len())
		}
	}
	if made["a/b/c"].dir != made["a/b/d"].dir || made["a/bb/d"].dir.dir != made["a"] {
		t.Error("neighbours do not share their directory")
	}
}
