package e2e

import "testing"

func TestReferences(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/sub; for f in same mode content sub/twin; do echo a > s/$f; done; ln s/same s/sub/hard; ln s/sub/twin s/twin")
	b.sh("$SYNC --link-dest ../none s one").has("warning: --link-dest /.*/none: no such file")
	before := b.treeState("one").copyable()
	b.sh("chmod 600 s/mode; echo b >> s/content; rm s/twin; cp -p s/sub/twin s/twin")
	b.sh("$SYNC --link-dest ../one --verify --manifest m s two").has("^synced 3 files .* linked=3 verified=6$")
	b.sh("test one/same -ef two/sub/hard; ringsync verify --strict --manifest m two")
	b.expectCopy("s", "two")
	b.expectEqual(b.treeState("one").copyable(), before)

	b.sh("echo X > two/same; touch -r s/same two/same; $SYNC -c --link-dest ../two s three")
	b.expectCopy("s", "three")
	b.untouched("s", func() { b.sh("$SYNC --link-dest ../s s four") })
	b.sh("$SYNC --link-dest /proc s five").has("another filesystem")
	b.sh("mv one two/earlier; $SYNC --delete --overwrite --link-dest earlier s two; test -f two/earlier/same") // two/same was damaged above
}

func TestLinkDestInTheDestinationIsNotWrittenTo(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/prev d/prev; echo old > d/prev/f; echo new > s/prev/new")
	b.untouched("d/prev", func() { b.failsOrRefuses("$SYNC --link-dest prev s d").has("prev") })
}
