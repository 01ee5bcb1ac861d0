package e2e

import (
	"os"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

// plugIn mounts an empty disk.
func (b *box) plugIn(dir string) { testenv.Mount(b, b.path(dir), "-t", "tmpfs", "tmpfs") }

func (b *box) unplug(dir string) { b.sh("umount -l " + dir) }

// withFstab returns a script that runs a command where /etc/fstab has these lines. In them, @ is the box.
func (b *box) withFstab(lines, command string) string {
	if _, err := os.Stat("/etc/fstab"); err != nil {
		testenv.Skip(b, "needs an /etc/fstab to mount over")
	}
	table := b.homes + "/fstab"
	testenv.Check(b, os.WriteFile(table, []byte(strings.ReplaceAll(lines, "@", b.dir)+"\n"), 0o644))
	return "unshare -m sh -ec 'mount --bind " + table + " /etc/fstab; " + command + "'"
}

func TestAbsentDiskAtTheDestinationIsRefused(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.plugIn("disk")
	b.sh("mkdir s; echo a > s/f; $SYNC s disk/copy")
	b.unplug("disk")
	for _, command := range []string{"$SYNC s disk/copy", "$SYNC -n s disk/copy", "ringsync diff s disk/copy", "$SYNC s disk", "$SYNC s/f disk/",
		"$SYNC --mkpath --delete --force-delete s disk/2026/12", "ringsync snapshot s disk/snapshots", "$SYNC --backup-dir $PWD/disk/attic s d"} {
		b.refuses(command).has("a disk belongs at .*/disk,", "--forget-disk")
	}
	b.sh("touch disk/NOT_MOUNTED")
	b.refuses("$SYNC s disk/copy")

	b.plugIn("disk") // another one takes its turn
	b.sh("$SYNC s disk/copy").lacks("warning")
	b.unplug("disk")
	b.sh("$SYNC -n --forget-disk disk s disk/copy")
	b.refuses("$SYNC s disk/copy")
	b.sh("$SYNC --forget-disk disk/ s disk/copy; $SYNC s disk/copy")

	b.plugIn("disk")
	b.sh("$SYNC s disk/copy")
	b.unplug("disk")
	b.refuses("$SYNC s disk/copy")
	b.sh("ringsync rsync -a s/ disk/other")
}

func TestWatchAndMoveRefuseAnAbsentDisk(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.sh("mkdir s disk; echo a > s/f")
	for _, command := range []string{"timeout 20 ringsync watch s disk/copy", "ringsync move s disk/copy"} {
		b.refuses(b.withFstab("/dev/sdz @/disk ext4 nofail", command)).has("--forget-disk")
	}
}

func TestAbsentDiskAtTheSourceIsRefused(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.plugIn("card")
	b.sh("echo a > card/f; $SYNC card monday")
	b.unplug("card")
	b.refuses("$SYNC card tuesday").has("a disk belongs at .*/card,")
	b.sh("echo b > card/g; $SYNC --forget-disk card card tuesday; $SYNC card wednesday")
}

func TestAbsentDiskInTheSourceKeepsItsCopy(t *testing.T) {
	forVariants(t, []string{"true", "rmdir s/media/disk", "touch s/media/disk/beneath"}, func(b *box, mountPoint string) {
		b = b.asRoot()
		b.plugIn("s/media/disk")
		b.sh("echo a | tee s/f s/extra s/media/disk/photo; $SYNC s d; ringsync snapshot s snapshots")
		b.unplug("s/media/disk")
		b.sh(mountPoint + "; rm s/extra; echo b > s/new")
		for _, command := range []string{"$SYNC -n --delete s d", "$SYNC --delete s d", "$SYNC --delete-before --force-delete s d", "$SYNC s d", "ringsync snapshot --keep-last 1 s snapshots"} {
			b.exits(1, command).has("a disk belongs at .*s/media/disk,").lacks("^delete media")
		}
		b.sh("test -f d/media/disk/photo; test -f d/new; test ! -e d/extra; test -f snapshots/latest/media/disk/photo")
		b.sh("$SYNC --delete --exclude /media s d; $SYNC s elsewhere").lacks("warning")
		b.sh("$SYNC --delete --forget-disk s/media/disk s d; $SYNC --delete s d")
		b.expectCopy("s", "d")
	})
}

func TestAbsentDiskInTheDestinationIsNotFilled(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.plugIn("d/films")
	b.plugIn("d/other")
	b.sh("mkdir -p s/films; echo a | tee s/f s/films/f; $SYNC s d")
	b.unplug("d/films")
	b.unplug("d/other")
	b.exits(1, "echo b > s/new; $SYNC --delete s d").count("a disk belongs at", 1)
	b.sh("test -f d/new; test ! -e d/films/f; test -d d/other")
}

func TestFstabSaysWhereDisksBelong(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.sh("mkdir -p s/disk s/cdrom s/www bare used; echo a | tee s/f used/f s/www/f; ln -s bare link")
	const hosts = "/dev/sdy / hostfs defaults\n"
	for _, c := range []struct {
		lines, args string
		want        int
	}{
		{"/dev/sdz @/bare ext4 nofail", "s bare/d", 2},
		{"/dev/sdz @/link ext4 noauto", "s bare/d", 2},
		{"/dev/sdz @/used ext4 defaults", "used d", 2},
		{"/dev/sdz @/s/disk ext4 defaults", "s d", 1},
		{"/dev/sdz @/s/disk ext4 defaults", "-x --delete s d", 0},
		{"/dev/sdz @/s/disk ext4 defaults", "--exclude disk s d", 0},
		{"/dev/sr0 @/s/cdrom iso9660 noauto\n/srv @/s/www none bind\n/dev/sdz @/s swap sw\n#/dev/sdz @/s ext4\n/dev/sdz @/s/none ext4", "s d", 0},
		{"/dev/sdz @/used ext4 noauto", "s used/d", 0},
		{hosts + "/dev/sdz @/used ext4 defaults\n/dev/sdx @/s/disk ext4 defaults", "s used/d", 0},
		{"/dev/sdz @/bare ext4 nofail", "--forget-disk bare s bare/d", 0},
		{"/dev/sdz @/bare ext4 nofail", "s bare/d", 0},
	} {
		b.exits(c.want, b.withFstab(c.lines, "$SYNC "+c.args)).lacks("warning")
	}
	b.refuses(noHome + b.withFstab("/dev/sdz @/used ext4 defaults", "$SYNC used d"))
	b.sh(noHome + b.withFstab("/dev/sdz @/used ext4 defaults", "$SYNC --forget-disk used used e"))
}

func TestAnotherDiskInTheSourceKeepsTheFirstOnesCopy(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.plugIn("s/disk")
	b.sh("echo a | tee s/f s/disk/old; $SYNC s d; rm s/disk/old; $SYNC --delete s d; test ! -e d/disk/old")
	b.sh("echo a > s/disk/photo; $SYNC --delete s d")
	b.unplug("s/disk")
	b.plugIn("s/disk")
	b.refuses("$SYNC --delete s d").has("s/disk", "--force-delete")
	b.sh("$SYNC s d; $SYNC --delete --exclude /disk s d; $SYNC --delete -x s d")
	b.refuses(throughAPipe + "ringsync sync --delete here:$PWD/s d").has("--force-delete")
	b.sh("echo other > s/disk/film")
	b.refuses("$SYNC --delete s d").has("--force-delete")
	b.sh("$SYNC --delete --force-delete s d; rm s/disk/film; $SYNC --delete s d")
	b.expectCopy("s", "d")
}
