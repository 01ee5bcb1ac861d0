package e2e

import (
	"os"
	"strconv"
	"testing"

	"ringsync/internal/test/testenv"
)

const tracingFlushes = "strace -f -qq -e signal=none -e trace=fsync,fdatasync,syncfs,sync "

func (b *box) flushes(command string) { b.Helper(); b.sh(tracingFlushes + command).has(`sync(fs)?\(`) }
func (b *box) flushesNothing(command string) {
	b.Helper()
	b.sh(tracingFlushes + command).lacks(`sync(fs)?\(`)
}

func TestARunThatChangesNothingFlushesOnlyInDoubt(t *testing.T) {
	t.Parallel()
	testenv.NeedTools(t, "strace")
	b := newBox(t)
	b.dir = testenv.NewDisk(b, "ext4").Dir
	b.sh("mkdir -p s/sub; echo 1 > s/sub/a; ringsync sync s d")
	b.flushesNothing("ringsync sync s d")
	b.sh("echo 22 > s/sub/a; ringsync sync s d; ringsync sync -n s d")
	b.flushesNothing("ringsync sync s d")

	for _, doubt := range []string{
		"echo 333 > s/sub/a; ringsync sync --no-fsync s d",
		"echo 4444 > s/sub/a; cp -a s/sub/a d/sub/a",
		"echo 55555 > s/sub/a; cp -a s/sub/a d/sub/a; ringsync sync --exclude a s d",
		`rm -r "$XDG_STATE_HOME/ringsync"`,
		`truncate -s 40 "$XDG_STATE_HOME"/ringsync/*`,
	} {
		b.sh(doubt)
		b.flushes("ringsync sync s d")
		b.flushesNothing("ringsync sync s d")
	}
	b.sh(tracingFlushes + "env -u HOME -u XDG_STATE_HOME ringsync sync -q s d").has(`sync(fs)?\(`).lacks("ringsync")
}

func TestTheRecordStaysOutOfBothTrees(t *testing.T) {
	t.Parallel()
	testenv.NeedTools(t, "strace")
	b := newBox(t).asStranger()
	b.dir = testenv.NewDisk(b, "ext4").Dir
	b.Cleanup(func() { _ = os.RemoveAll("/var/tmp/ringsync-" + strconv.Itoa(b.user)) })
	b.env = []string{"HOME=" + b.path("home"), "XDG_STATE_HOME="}
	b.sh("mkdir home; echo 1 > home/a")
	for _, command := range []string{"ringsync sync --delete home backup", "ringsync sync --delete backup home"} {
		b.sh(command).lacks("warning")
		b.flushesNothing(command)
		b.sh(`test "$(ls -A home)" = a; diff -r home backup`)
	}
}
