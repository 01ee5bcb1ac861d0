//go:build sweep

package e2e

import (
	"syscall"
	"testing"

	"ringsync/internal/test/testenv"
)

func TestInterruptedRunsConvergeInEveryCommand(t *testing.T) {
	for _, r := range []rerun{
		rerunOfSync, rerunOfPush, rerunOfSnapshot,
		{"first copy", "true", "$SYNC s d", "d"},
		{"verify", overOld, "$SYNC --delete --force-delete --verify s d", "d"},
		{"in place", overOld, "$SYNC --delete --force-delete --inplace s d", "d"},
		{"link-dest", "true", "$SYNC --link-dest ../old s d", "d"},
		{"rsync", overOld, "ringsync rsync -aHS --delete --force s/ d/", "d"},
		{"move", "true", "ringsync move s other/d", "other/d"},
	} {
		t.Run(r.name, func(t *testing.T) {
			b := newBox(t).asRoot().onDisk()
			b.attach("other", testenv.NewDisk(b, "tmpfs").Dir)
			b.expectRerunsToConverge(r, 10, anySignal)
		})
	}
}

// A kill is left out: a rename moves the times of both directories at once, and only the process knows the old one.
func TestStoppedRenamesConverge(t *testing.T) {
	rename := rerun{"rename", "true", "ringsync move s d", "d"}
	newBox(t).expectRerunsToConverge(rename, 12, []syscall.Signal{syscall.SIGTERM, syscall.SIGINT})
}
