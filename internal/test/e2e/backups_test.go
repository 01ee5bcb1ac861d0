package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

func TestBackupDirectory(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"inside", "beside", "elsewhere"} {
		t.Run(place, func(t *testing.T) {
			b := newBox(t)
			dir := map[string]string{"inside": "old/1", "beside": "../old"}[place]
			if dir == "" {
				dir = testenv.NewDisk(t, "tmpfs").Dir + "/old"
			}
			b.sh("mkdir -p s/gone/empty; cd s; echo 1 > changed; echo 2 > gone/f; echo 3 > todir; ln -s x link; chmod 700 gone; $SYNC . ../d")
			want := b.treeState("d").contents()
			b.sh("cd s; echo new > changed; rm -r gone link todir; mkdir todir")
			b.sh("for i in 1 2; do $SYNC --delete --backup-dir " + dir + " s d; done; ringsync verify --strict --exclude /old s d")
			b.attach("backups", b.path("d/"+dir))
			if place == "elsewhere" {
				b.sh("ln -sfn " + dir + " backups")
			}
			b.expectEqual(b.treeState("backups").contents(), want)
			b.sh("stat -c %a backups/gone").has("^700$")
		})
	}
}

func TestFailedBackupBlocksTheChange(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; mkdir -m 500 old; echo 1 > s/f; echo 2 > s/gone; $SYNC s d; echo new > s/f; rm s/gone; echo 3 > s/fresh")
	b.exits(1, "$SYNC --delete --backup-dir ../old s d").count("left as it is, because its backup", 2)
	b.sh("cat d/f d/gone d/fresh; ls -A d").has(`\A1\n2\n3\nf\nfresh\ngone\n\z`)
}

func TestBadCopyStaysIfItCannotBeBackedUp(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s d; mkdir -m 500 old; echo new > s/f; echo old > d/f; touch -r s/f d/f; cp -al d snap")
	for _, flag := range []string{"-c", "--verify"} {
		b.exits(1, "$SYNC --backup-dir ../old s d "+flag)
		b.sh("test d/f -ef snap/f")
	}
}

func TestBackupDirectoryMayNotHoldEitherTree(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/s far/d; echo precious > s/f; echo 1 > s/s/f; $SYNC s far/d; echo 22 > s/s/f")
	b.refuses("$SYNC --backup-dir $PWD s far/d").has("could overwrite")
	b.refuses("$SYNC --backup-dir .. s far/d").has("could overwrite")
	b.refuses("$SYNC --backup-dir $PWD/s/s s/s/f far/d").has("could overwrite")
}
