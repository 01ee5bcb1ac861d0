package e2e

import (
	"strconv"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

func TestDirectIsExactAndLeavesTheCacheAlone(t *testing.T) {
	t.Parallel()
	testenv.NeedTools(t, "fincore")
	inEveryEngine(t, func(b *box) {
		for _, kind := range []string{"ext4", "xfs"} {
			b.dir = testenv.NewDisk(b, kind).Dir
			b.sh(`mkdir s; for n in 0 1 4095 4097 1048577 8388608; do
				head -c $n /dev/urandom > s/$n; sync s/$n; dd if=s/$n iflag=nocache count=0; done`)
			b.sh("$SYNC --direct s d").lacks("warning")
			cached := 0
			for field := range strings.FieldsSeq(b.sh("fincore -bno RES s/* d/*").text) {
				n, err := strconv.Atoi(field)
				testenv.Check(b, err)
				cached += n
			}
			if cached > 94_000 {
				b.Errorf("%s: %d bytes are cached, over 1%% of the data", kind, cached)
			}
			b.expectCopy("s", "d")
		}
	})
}

func TestDirectRefused(t *testing.T) {
	t.Parallel()
	inEveryEngine(t, func(b *box) {
		testenv.Mount(b, b.path("ram"), "-t", "ramfs", "-o", "mode=777", "ramfs")
		b.sh("mkdir s; head -c 5000 /dev/urandom | tee s/a > s/b; $SYNC --direct s ram/d; diff -r s ram/d").count("refuses O_DIRECT", 1)
	})
}

func TestPollingADeviceThatCannotBePolled(t *testing.T) {
	t.Parallel()
	testenv.NeedRing(t)
	b := newBox(t)
	b.dir = testenv.NewDisk(t, "ext4").Dir
	b.sh("mkdir s; head -c 10000 /dev/urandom > s/f")
	b.refusesWith(64, "ringsync sync --direct --iopoll s d").has("poll queues")
	b.refuses("ringsync sync --iopoll s d").has("needs --direct")
}
