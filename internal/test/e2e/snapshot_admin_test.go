package e2e

import "testing"

func TestSnapshotCheckByRootServesTheOwner(t *testing.T) {
	b := parallelBox(t)
	root := b.asRoot()
	b.sh(rotScript + smallSource + "ringsync snapshot s d; rot d/latest/a")
	root.exits(1, "ringsync snapshot --check d")
	b.sh("ringsync snapshot s d; cmp s/a d/latest/a; rm d/.ringsync-snapshots/$(readlink d/latest).index")
	root.sh("ringsync snapshot --repair s d").has("^recorded", "^mended a ")
	b.sh("ringsync snapshot --check d")
}

func TestSnapshotWithANewIndexAddsOnlyItsOwn(t *testing.T) {
	b := parallelBox(t)
	b.sh(smallSource + "ringsync snapshot s d; echo hello > s/new; ringsync snapshot s d; rm d/.ringsync-snapshots/$(readlink d/latest).index")
	b.sh("ringsync snapshot --repair s d; ringsync snapshot --list d").has(`10 B +\+6 B .* latest$`)
}

func TestSnapshotRepairSaysWhenItCouldNotLook(t *testing.T) {
	forEachSnapshotRoute(t, func(b *box, command string) {
		b.sh(rotScript + smallSource + command + "; rot d/latest/a; chmod 0 s/a")
		b.exits(1, command+"--repair").has("permission denied", "^damaged a .*could not be finished").lacks("neither")
	})
}

func TestSnapshotKeepsTheLastCopyOfARenamedFile(t *testing.T) {
	forEachSnapshotRoute(t, func(b *box, command string) {
		command += "--keep-last 1"
		b.sh(smallSource + "mkdir s/app; echo rows > s/app/db; chmod 0 s/a")
		b.exits(1, command)
		b.sh("chmod 0 s/app/db; mv s/app s/moved")
		for range 3 {
			b.exits(1, command)
		}
		b.sh("cat " + b.snapshotsIn("d", 2)[0] + "/app/db").has("^rows$")
		b.exits(1, "chmod 600 s/moved/db; "+command)
		b.snapshotsIn("d", 1)
	})
}
