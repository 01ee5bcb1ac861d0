package e2e

import "testing"

// Each script's last run must leave all of the disk as a cut would find it.
func TestDriveCutAfterAnUnusualRun(t *testing.T) {
	const dropBox = "mkdir -m 333 disk/box; "
	const unflushedCopy = "rm s/link; ringsync sync --no-fsync s disk/d; " // a symlink would bring on a syncfs
	for name, script := range map[string]string{
		"into a drop box":         dropBox + "ringsync sync s/doc disk/box/doc",
		"moved into a drop box":   dropBox + "ringsync move s/doc disk/box/doc",
		"after --ignore-existing": unflushedCopy + byRsyncMode + " --ignore-existing; " + byRsyncMode,
		"after --max-size":        unflushedCopy + byRsyncMode + " --max-size=100; " + byRsyncMode,
	} {
		t.Run(name, func(t *testing.T) {
			b := parallelBox(t)
			disk := b.withDrive("ext4")
			b.sh(cutTree + "\n" + script)
			done, want := disk.Now(), b.leftOnDisk()
			disk.CutAt(done)
			b.expectEqual(b.leftOnDisk(), want)
		})
	}
}

func TestDriveCutWhileAMovedFileBecomesASymlink(t *testing.T) {
	leavingALink := change{name: "link", edit: "mv s/doc s/a/doc; ln -s a/doc s/doc"}
	newBox(t).expectToSurviveCuts(cutTrial{filesystem: "ext4", change: leavingALink, command: bySync, mostCuts: 8})
}

func TestDriveCutWhileADirectoryBecomesAFile(t *testing.T) {
	itsOwnFile := change{name: "file", flags: "--delete", edit: "mv s/b/deep/note s/t; mv s/b/sparse s/a; rm -r s/b; mv s/t s/b"}
	newBox(t).expectToSurviveCuts(cutTrial{filesystem: "ext4", change: itsOwnFile, command: bySync, mostCuts: 16})
}

func TestADirectoryThatBecomesAFileIsBackedUpUnderItsName(t *testing.T) {
	newBox(t).sh(`mkdir -p s/e/sub; echo a | tee s/f s/e/sub/f; chmod 555 s/e/sub; $SYNC s d; chmod 755 s/e/sub; rm -r s/e; echo b >s/e
		$SYNC -v --delete --backup-dir ../old s d; diff -r s d; cmp s/f old/e/sub/f; chmod -R u+w old`).has("^delete e/sub/f$").lacks("ringsync-")
}
