package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

// checkOnAFullDisk leaves disk/d with room, and with two snapshots, of which the second has damage that a check could not list.
func checkOnAFullDisk(t *testing.T) *box {
	b := parallelBox(t)
	disk := testenv.PublicTempDir(t) + "/disk"
	testenv.Mount(t, disk, "-t", "tmpfs", "-o", "size=1m,mode=777", "tmpfs")
	b.attach("disk", disk)
	b.sh(rotScript + smallSource + "ringsync snapshot s disk/d; echo new > s/new; ringsync snapshot s disk/d; rot disk/d/latest/new; ! head -c 2M /dev/zero > disk/filler")
	b.exits(1, "ringsync snapshot --check disk/d").has("^damaged new in", "could not be listed")
	b.sh("rm disk/filler")
	return b
}

func TestSnapshotLearnsOfDamageFoundOnAFullDisk(t *testing.T) {
	b := checkOnAFullDisk(t)
	b.sh("ringsync snapshot --list disk/d; ringsync snapshot --versions new disk/d").count("damaged", 2)
	b.sh("ringsync snapshot --prune --keep-last 1 disk/d").has("^pruned 0 ")
	b.sh("ringsync snapshot s disk/d").has("^synced 1 files")
	b.expectCopy("s", b.snapshotsIn("disk/d", 3)[2])
	b.sh("ringsync snapshot --repair s disk/d").has("^mended new in")
	b.sh("ringsync snapshot --list disk/d").lacks("damaged")
}

func TestSnapshotRepairNamesDamageThatItCannotFindAgain(t *testing.T) {
	b := checkOnAFullDisk(t)
	b.exits(1, "rm disk/d/.ringsync-snapshots/$(readlink disk/d/latest).index; ringsync snapshot --repair s disk/d").has("cannot be found again")
}

func TestSnapshotDamageOutlastsItsIndex(t *testing.T) {
	b := parallelBox(t)
	b.sh(rotScript + smallSource + `echo odd > "s/$(printf 'x "\n\377')"; ln -s a s/link; mkdir empty; ringsync snapshot s d; rot d/latest/a; rm d/latest/x*; ln -sf b d/latest/link`)
	b.exits(1, "ringsync snapshot --check d").has("damaged=2 missing=1")
	b.sh("rm d/.ringsync-snapshots/*.index; ringsync snapshot --versions a d").has("damaged")
	b.exits(1, "ringsync snapshot --check d").has("^index-missing", "damaged=2 missing=1")
	b.exits(1, "ringsync snapshot --repair empty d").has("^recorded").count("not mended", 3)
	b.exits(1, "ringsync snapshot --check d").has("damaged=2 missing=1").lacks("^index-")
	b.sh("rm d/.ringsync-snapshots/*.index; ringsync snapshot --repair s d; ringsync snapshot --check d; diff -r --no-dereference s d/latest/")
}
