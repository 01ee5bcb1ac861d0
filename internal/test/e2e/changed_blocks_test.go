package e2e

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
)

// olderCopy makes a file of 4 MiB, and a copy of it that is out of date by its time alone.
const olderCopy = scribble + "mkdir -p s d; head -c 4M /dev/urandom > s/f; cp --reflink=never s/f d/f; touch -d @1600000000 d/f; "

// contentCount names the count of the bytes that go towards the destination.
func contentCount(operands string) string {
	if strings.HasPrefix(operands, "far:") {
		return "received"
	}
	return "sent"
}

func TestPipeCarriesOnlyChangedBlocks(t *testing.T) {
	forVariants(t, costlyCases(pushAndPull()...), func(b *box, operands string) {
		b.sh(olderCopy)
		const overhead = 8 * kib
		for _, c := range []struct {
			edit, flags string
			least, most int
		}{
			{"scribble s/f 5 300 1023", "", 12 * kib, 16 * kib},
			{"{ head -c 1000 d/f; printf %100s; tail -c +1001 d/f; } > s/f", "", 0, 4 * kib},
			{"truncate -s 3000000 s/f", "", 0, 2 * kib},
			{"head -c 50K /dev/urandom >> s/f", "", 50 * kib, 54 * kib},
			{"scribble s/f 7", "--whole-file", 3_000_000, 3_100_000},
			{"head -c 1M /dev/urandom > s/f", "", mib, mib},
			{"head -c 16K d/f > s/f", "", 0, 0},
		} {
			b.sh(scribble+c.edit+"; "+overPipe+operands+" "+c.flags).between(contentCount(operands), c.least, c.most+overhead)
			b.expectFinished("s/f", "d/f")
		}
	})
}

func TestPipeBuildsOnASnapshot(t *testing.T) {
	forVariants(t, costlyCases(pushAndPull()...), func(b *box, operands string) {
		b.sh(olderCopy + "mv d snap; scribble s/f 9")
		b.untouched("snap", func() {
			b.sh(overPipe+"--inplace --link-dest ../snap "+operands).between(contentCount(operands), 4*kib, 16*kib).between("reused", 4*mib-8*kib, 4*mib)
		})
		b.expectFinished("s/f", "d/f")
	})
}

// Each block of the source is found in thousands of places. A search that tried them all would run out of time.
func TestPipeWithThousandsOfIdenticalBlocks(t *testing.T) {
	b := parallelBox(t)
	b.sh(scribble + "mkdir s d; yes 0123456 | head -c 16M > d/f; { printf new; cat d/f; } > s/f; scribble s/f $(seq 5 400 4000)")
	b.sh(fewCPUSeconds+overPipe+"s far:d").between("sent", 0, 256*kib)
	b.expectFinished("s/f", "d/f")
}

// usedBytes includes what is yet to be written.
func (b *box) usedBytes(dir string) int {
	b.sh("sync -f " + dir)
	var st unix.Statfs_t
	testenv.Check(b, unix.Statfs(b.path(dir), &st))
	return int(st.Blocks-st.Bfree) * int(st.Bsize)
}

func TestLinkDestSharesUnchangedBlocks(t *testing.T) {
	forVariants(t, costlyCases("xfs", "btrfs"), func(b *box, kind string) {
		b.attach("d", testenv.NewDisk(b, kind).Dir)
		b.sh("mkdir s; head -c 8M /dev/urandom > s/f; $SYNC s d/first")
		for name, flags := range map[string]string{"shared": "", "whole": "--whole-file"} {
			before := b.usedBytes("d/")
			b.untouched("d/first", func() {
				b.sh(scribble + "scribble s/f 3 900; $SYNC --link-dest ../first s d/" + name + " " + flags)
			})
			b.expectFinished("s/f", "d/"+name+"/f")
			if grown := b.usedBytes("d/") - before; (grown < 4*mib) != (flags == "") {
				b.Fatalf("with the flags %q, the snapshot takes %d bytes", flags, grown)
			}
		}
	})
}
