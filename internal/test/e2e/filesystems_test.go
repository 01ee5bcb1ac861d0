package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

func TestLinuxFilesystems(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"ext4", "xfs", "btrfs", "tmpfs"} {
		t.Run(kind, func(t *testing.T) {
			disk := testenv.NewDisk(t, kind)
			inEveryEngine(t, func(b *box) {
				b.attach("disk", disk.Dir)
				b.sh(everything)
				b.setXattr("s/file", "user.note", "1")
				there := "disk/" + b.engine
				b.sh("$SYNC --verify s " + there + "; $SYNC " + there + " " + there + "2; $SYNC " + there + "2 back " + ifLocal("--direct"))
				b.expectCopy("s", "back")
				b.sh("$SYNC -v s " + there).has(`\Asynced 0 files`)
			})
		})
	}
}
