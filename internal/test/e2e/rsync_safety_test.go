package e2e

import "testing"

func TestRsyncModeDoesNotPruneWhatItCannotRead(t *testing.T) {
	b := parallelBox(t)
	b.sh("mkdir -p s/top/closed; echo only > s/top/closed/f; cp -a s d; chmod 0 s/top/closed")
	b.exits(23, "ringsync rsync -am --delete s/ d/").has(`closed.*Permission denied \(13\)`)
	b.sh("chmod 755 d/top/closed; grep -x only d/top/closed/f")
}

func TestRsyncModeAppendKeepsALongerTornFile(t *testing.T) {
	b := parallelBox(t)
	b.sh("mkdir s d; echo rotated > s/f; echo the archived log > d/f; printf f > " + noteOf("d/f"))
	b.sh("ringsync rsync -a --append s/ d/; grep archived d/f")
}
