package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

func TestTraceAsATimeline(t *testing.T) {
	testenv.NeedRing(t)
	b := newBox(t).asStranger()
	b.sh("mkdir s d; echo 1 > s/one; echo 2 > s/two; ringsync sync --timeline d/t.svg s first; seq 9999 >> d/t.svg")
	b.sh("ringsync sync -j1 --delete --force-delete --timeline d/t.svg --io-stats s d; cat d/t.svg").
		has(">uring: 4 requests .* io_uring_enter", ">one<", ">two<", "^pairs submitted +2$").count(`<path class="link"`, 1+2).lacks("^9999$")
	b.sh("ringsync sync --engine rw --timeline t.svg s e; cat t.svg").has(">rw: 4 requests .* 2 pread, 2 pwrite").count(`<path class="then"`, 1+2)
	b.sh("ringsync sync --timeline t.svg s e; cat t.svg").has("nothing was read or written")
}

func TestTraceAsATimelineShowsTheFlush(t *testing.T) {
	b := newBox(t).asStranger()
	b.onDisk()
	b.sh("mkdir s; echo 1 > s/one; echo 2 > s/two; ringsync sync --engine rw --timeline t.svg s d; cat t.svg").
		has(`files&#39; content<(?s:.*)>2 fsync<(?s:.*)>2 named<(?s:.*)>their directories<`)
	b.sh("ringsync sync --no-fsync --engine rw --timeline t.svg s e; cat t.svg").has(">2 named<").lacks(`>\d+ (fsync|syncfs)`)
}

func TestTraceAsATimelineIsRefused(t *testing.T) {
	b := newBox(t).asStranger()
	b.sh("mkdir s; echo 1 > s/f; ln -s s/f link; echo mine > notes; ringsync sync --engine rw --timeline old.svg s first; echo stale >> old.svg; touch log")
	for args, message := range map[string]string{
		"s/t.svg s d":               "lies in the source",
		"notes s d":                 "is not a timeline",
		"link s d":                  "lies in the source",
		"missing/t.svg s d":         "--timeline missing/t.svg: no such file",
		"log --log-file ./log s d":  "names the same file",
		"t.svg --also e s d":        "--also.*--timeline",
		"t.svg -n s d":              "--timeline.*--dry-run",
		"t.svg --engine kernel s d": "needs --engine uring or rw",
	} {
		b.exits(2, "ringsync sync --timeline "+args).has(message)
	}
	b.exits(2, "ringsync sync --engine rw --timeline t.svg s s/d")
	b.exits(2, "ringsync sync --engine rw --timeline old.svg s s/d")
	b.sh("test ! -e t.svg && test ! -e d && test ! -e s/t.svg && grep stale old.svg && grep mine notes")
	b.exits(1, "ringsync sync --engine rw --timeline /dev/full s d").has("--timeline: .*no space")
}
