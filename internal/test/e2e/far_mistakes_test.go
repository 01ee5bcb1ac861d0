package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

const pipeSync = "ringsync sync -e pipe-rsh "

func TestPipeOverlapWithAContainerIsRefused(t *testing.T) {
	testenv.NeedTools(t, "unshare")
	b := newBox(t).asRoot()
	b.sh(`mkdir -p data/year/photos volume; echo precious > data/year/photos/a; echo other > boot_id
		echo 'eval "$SETUP"; exec ringsync "$@"' > contained`)
	const contained = pipeSync + "--remote-path 'unshare -m sh contained' --delete "
	const ownBootID, ownVolume = "mount --bind boot_id /proc/sys/kernel/random/boot_id;", "mount --bind data/year/photos volume;"
	const hidden = "mount -t tmpfs none data;"
	for setup, operands := range map[string]string{
		ownBootID:             "data/year/photos far:data",
		ownVolume:             "far:volume data",
		ownBootID + ownVolume: "far:volume data",
		ownVolume + hidden:    "data far:volume",
	} {
		b.untouched("data", func() { b.exits(2, "SETUP='"+setup+"' "+contained+operands).has("is inside") })
	}
}

func TestPipeKeepsExtrasIfANewFileVanishes(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/a d; echo k | tee s/k d/k; echo draft > d/thesis; echo longer draft > s/a/thesis; head -c 3M /dev/urandom > s/big")
	run := b.start(pipeSync + "-j1 --delete --bwlimit 1M far:s d")
	run.awaitCopying()
	run.whilePaused(func() { b.sh("mv s/a s/b") })
	run.exits(0).has("s/a/thesis vanished", "no file is deleted")
	b.sh("test -f d/thesis")
}

func TestPipeRefusesDoubtfulPaths(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s home; echo x > s/f; echo key > home/key")
	b.untouched("home", func() {
		b.exits(2, "cd home; "+pipeSync+"--delete ../s far:").has("write far:~")
		b.exits(2, pipeSync+"--backup-dir me@far:old s far:home").has("not on the destination's machine")
		b.exits(2, pipeSync+"--backup-dir other:/old s far:home").has("not on the destination's machine")
	})
	b.sh("export HOME=$PWD/home; " + pipeSync + "s far:~/first; " + pipeSync + "--link-dest far:first s far:~/second; test home/first/f -ef home/second/f")
}

func TestPipeFailsOnlyTheListedNameThatIsTooLong(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo x > s/f; printf 'f\\n%01500d\\n' 0 > list")
	b.exits(1, pipeSync+"--files-from list s far:d").has("^synced 1 files .* failed=1 ")
}
