package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

// withDiskInDestination mounts a disk of 25 files at d/mnt/disk. s/mnt/disk is empty.
func (b *box) withDiskInDestination(kind string) *box {
	b = b.asRoot()
	b.sh("mkdir -p s/mnt/disk d other; echo a | tee s/f d/f")
	if kind == "bind" {
		testenv.Mount(b, b.path("d/mnt/disk"), "--bind", b.path("other"))
	} else {
		testenv.Mount(b, b.path("d/mnt/disk"), "-t", kind, kind)
	}
	b.sh("for i in $(seq 25); do echo $i > d/mnt/disk/$i; done")
	return b
}

func TestMountInTheDestinationHasTheGuardsOfItsRoot(t *testing.T) {
	forVariants(t, []string{"tmpfs", "bind"}, func(b *box, kind string) {
		b = b.withDiskInDestination(kind)
		for _, script := range []string{
			"$SYNC --delete s d", "$SYNC --delete -n s d", "$SYNC --delete-excluded s d", "$SYNC --delete-before s d",
			"$SYNC --delete --max-delete 100 s d", "echo mnt | $SYNC --delete -r --files-from - s d", "timeout 20 ringsync watch --delete s d",
		} {
			b.refuses(script).has("mnt/disk", "--force-delete")
		}
		b.sh("echo a > s/mnt/disk/unrelated")
		b.refuses("$SYNC --delete s d").has("mnt/disk", "--force-delete")
		b.sh("rm d/mnt/disk/1?")
		b.refuses("$SYNC --delete --exclude unrelated s d").has("mnt/disk", "--force-delete")
		b.sh("$SYNC --delete --force-delete --exclude unrelated s d; ls -A d/mnt/disk").lacks(`^\d+$`)
	})
}

func TestMountInTheDestinationIsStillMirrored(t *testing.T) {
	forVariants(t, []string{"cp -p d/mnt/disk/1* s/mnt/disk; $SYNC --delete s d", "ringsync rsync -a --delete s/ d"}, func(b *box, script string) {
		b = b.withDiskInDestination("tmpfs")
		b.sh(script)
		b.expectEqual(b.treeState("d").contents(), b.treeState("s").contents())
	})
}

func TestWatchDoesNotEmptyAMountInTheDestination(t *testing.T) {
	t.Parallel()
	b := newBox(t).withDiskInDestination("tmpfs")
	b.sh("rmdir s/mnt/disk")
	w := b.watch("--delete --rescan 0")
	for _, name := range []string{"one", "two"} { // the second round shows that the first has ended
		b.sh("mkdir -p s/mnt/disk; echo a > s/" + name)
		w.until("test -f d/" + name)
	}
	w.stop()
	b.sh("ls d/mnt/disk | wc -l").has("^25$")
}

func TestOneFileSystemSparesABindMountInTheDestination(t *testing.T) {
	t.Parallel()
	b := newBox(t).withDiskInDestination("bind")
	b.sh("cp -p other/1 s/mnt/disk; $SYNC -x --delete s d")
	b.sh("ls other | wc -l").has("^25$")
}

func TestOneFileSystemDoesNotEnterABindMountInTheSource(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.sh("mkdir -p other d/bound; echo a > other/f; echo precious > d/bound/old")
	testenv.Mount(t, b.path("s/bound"), "--bind", b.path("other"))
	b.sh("$SYNC -vx --delete s d; test ! -e d/bound/f; test -f d/bound/old").has("^skip-mount bound/$")
	b.sh("ringsync rsync -ax s/ e; test -f e/bound/f")
	b.sh("$SYNC -x s s/bound/copy; test -d other/copy/bound; test ! -e other/copy/bound/f")
}

func TestOneFileSystemNamesASubvolume(t *testing.T) {
	testenv.NeedTools(t, "btrfs")
	t.Parallel()
	b := newBox(t).asRoot()
	b.dir = testenv.NewDisk(t, "btrfs").Dir
	b.sh("mkdir -p s/home; btrfs subvolume create s/home/nested; echo a > s/home/nested/f; $SYNC s d")
	for _, args := range []string{"s new", "-n s other", "--delete s d"} {
		b.sh("$SYNC -x " + args).has("warning.*s/home/nested")
	}
	b.sh("test -f d/home/nested/f; test ! -e new/home/nested/f")
}
