package e2e

import "testing"

func TestChangeWithinOneSecond(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo a > s/f; touch -d @1600000000 s/f; $SYNC s d; echo b > s/f; touch -d @1600000000.5 s/f; $SYNC s d")
	b.expectCopy("s", "d")
}

func TestUpdateKeepsNewerFiles(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s d; echo src | tee s/newer s/older; echo dst | tee d/newer d/older; touch -d tomorrow d/newer; touch -d yesterday d/older")
	b.sh("$SYNC -qu s d; cat d/newer d/older").has(`\Adst\nsrc\n\z`)
}

func TestSecondCardDoesNotClobberTheFirst(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(`mkdir one two two/dir; echo 1 > one/clip; echo 2 > two/clip; touch -r one/clip two/clip
		echo s | tee one/same two/same one/dir; echo n > two/new; $SYNC one d`)
	b.exits(1, "$SYNC --no-clobber --verify two d").has("d/clip: exists with other content", "d/dir: exists", " failed=2$")
	b.sh("cmp one/clip d/clip; test ! one/clip -nt d/clip; cmp one/dir d/dir; cmp two/new d/new")
}
