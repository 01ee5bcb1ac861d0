package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

func (b *box) withSmallDisk(name string) *box {
	testenv.Mount(b, b.path(name), "-t", "tmpfs", "-o", "size=6m,mode=755", "tmpfs")
	return b.asRoot()
}

func TestRsyncNamesTheFlagThatMakesRoom(t *testing.T) {
	forVariants(t, []string{"4M", "100K"}, func(b *box, size string) {
		b = b.withSmallDisk("d")
		b.sh("mkdir s; head -c 4M /dev/urandom > d/old; head -c 4M /dev/urandom | split -b " + size + " - s/")
		b.exits(11, "ringsync rsync -a s/ d").lacks("--delete-before")
		b.exits(11, "ringsync rsync -a --delete s/ d").has(`; --delete-before makes room first: No space left on device \(28\)`)
		b.sh("test -s d/old; ringsync rsync -a --delete-before s/ d; diff -r s d")
	})
}

func TestDeleteBeforeMakesRoom(t *testing.T) {
	forVariants(t, []string{
		"head -c 4M /dev/urandom > s/a/new",
		"head -c 1500K /dev/urandom | tee s/a/1 s/a/2 > s/a/3",
		"for i in $(seq 40); do head -c 100K /dev/urandom > s/a/$i; done",
	}, func(b *box, newFiles string) {
		b = b.withSmallDisk("d")
		b.sh("mkdir -p s/a s/z d/a d/z/deep; head -c 4M /dev/urandom > d/z/deep/old; " + newFiles)
		b.exits(1, "$SYNC --delete s d").has("--delete-before")
		b.sh("$SYNC --delete-before s d")
		b.expectCopy("s", "d")
	})
}

func TestDeleteBeforeDeletesFirst(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/a s/z; echo x > s/a/f; echo y > s/z/g; $SYNC s d; mv s/a/f s/z; mv s/z/g s/a")
	for _, flag := range []string{"-n", "-v"} {
		b.sh("$SYNC --delete-before s d "+flag).lacks(`(?s)^copy.*^delete`).count("^delete", 2).has(" deleted=2$")
	}
	b.expectCopy("s", "d")
}

func TestDeleteBeforeHasTheSameGuards(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p empty photos backup/photos strange; echo a | tee photos/f backup/f; for i in $(seq 21); do : > strange/$i; done")
	b.refuses("$SYNC --delete-before empty backup").has("is empty.*--force-delete")
	b.refuses("$SYNC --delete-before photos backup").has("backup/photos")
	b.refuses("$SYNC --delete-before photos strange").has("21 entries")
	b.refuses("$SYNC --delete-before --force-delete --max-delete 20 photos strange").has("--max-delete 20")
}

func TestDeleteBeforeSparesTheSameEntries(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/locked; echo a | tee s/f s/locked/f; $SYNC s d; mkdir d/prev; echo a | tee d/x.o d/prev/f d/gone; chmod 0 s/locked")
	b.exits(1, "$SYNC --delete-before --exclude '*.o' --link-dest prev --backup-dir attic s d").count("s/locked: permission denied", 1)
	b.sh("cat d/locked/f d/x.o d/prev/f d/attic/gone; test ! -e d/gone")
}

func TestWatchDeletesBefore(t *testing.T) {
	t.Parallel()
	b := newBox(t).withSmallDisk("d")
	b.sh("mkdir s; echo a > s/f; head -c 4M /dev/urandom > s/old")
	w := b.watch("--delete-before --rescan 0")
	b.sh("mv s/old s/new")
	w.converges()
	w.stop()
}

func TestFileThatFitsOnlyCompressed(t *testing.T) {
	testenv.NeedTools(t, "btrfs", "fallocate", "chattr")
	forVariants(t, []string{"mount -o remount,compress=zstd disk/", "btrfs property set disk/ compression zstd", "chattr +c disk/"}, func(b *box, compress string) {
		b.attach("disk", testenv.NewDisk(b, "btrfs").Dir)
		b.asRoot().sh("fallocate -l $(($(df -B1 --output=avail disk/ | tail -1) - 20000000)) disk/filler; sync -f disk/; " + compress)
		b.sh("yes 'a line of the log' | head -c 32M > log; $SYNC log disk/log; cmp log disk/log")
		// What does not compress still fails, and leaves the old copy.
		b.exits(1, "head -c 32M /dev/urandom > noise; $SYNC --fsync noise disk/log").has("no space|full")
		b.sh("cmp log disk/log")
	})
}

func TestWatchRecoversFromAFullDisk(t *testing.T) {
	const manyFiles = "for i in $(seq 20); do mkdir -p new/$i/sub; head -c 100K /dev/urandom > new/$i/sub/f; done; mv new s"
	for name, c := range map[string]struct{ before, during string }{
		"at the start":     {manyFiles, "true"},
		"later":            {"true", manyFiles},
		"with a huge file": {"true", "mkdir -p new/20/sub; head -c 4M /dev/urandom > new/f; mv new s"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t).withSmallDisk("disk")
			b.sh("mkdir s disk/d; ln -s disk/d d; echo a > s/f; head -c 5500K /dev/zero > disk/filler; " + c.before)
			w := b.watch("")
			b.sh(c.during)
			w.until("grep -E 'no space|full' log")
			b.sh("sleep 0.3; rm disk/filler")
			w.converges()
			b.sh("for dir in s/new/*/sub; do echo b > $dir/later; done")
			w.converges()
			w.stop()
		})
	}
}
