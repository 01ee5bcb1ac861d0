package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"ringsync/internal/bench/sshlab"
	"ringsync/internal/test/testenv"
)

// sshOverhead is more than a login and the listing of a small tree need.
const sshOverhead = 50_000

func TestSSHSyncAndVerify(t *testing.T) {
	forVariants(t, bothWays(), func(local *box, operands string) {
		b := local.withSSH(sshlab.Options{})
		b.sh(everything)
		b.setXattr("s/file", "user.note", "1")
		out := b.sh("$SYNC --verify --trust-source " + operands).has(`\Asynced 5 files .* engine=ssh .* sent=\d+ received=\d+\n\z`)
		b.expectCopy("s", "d")
		b.expectLogins(1)
		up, down := b.traffic()
		for name, carried := range map[string]int64{"sent": up, "received": down} {
			if said := int64(out.number(name + `=(\d+)`)); said > carried || said < carried*99/100-sshOverhead {
				b.Errorf("%s=%d, and the relay carried %d bytes", name, said, carried)
			}
		}

		b.sh("$SYNC --json "+operands).has(`"unchanged":6\b`, `"sent":[1-9]`, `"received":[1-9]`)
		b.sh("ringsync verify --strict " + operands).has(`^verified .* sent=\d+ received=\d+$`)
		b.sh(rot + "chmod u+w d/sub/big; rot d/holes; rm d/nothing")
		b.exits(1, "ringsync verify --json "+operands).has(`"differs".*"holes"`, `"missing".*"nothing"`, `"sent":[1-9]`, `"received":[1-9]`)
		if laterUp, laterDown := b.traffic(); laterUp+laterDown-up-down > 3*sshOverhead {
			b.Errorf("%d bytes crossed for three runs that had no content to move", laterUp+laterDown-up-down)
		}
		b.awaitNoFarProcess()
	})
}

func TestSSHFarPathsAreTakenAsTheyAre(t *testing.T) {
	t.Parallel()
	b := newBox(t).withSSH(sshlab.Options{})
	const name = "-a  b'c\"d $HOME `id` $(id) *;\\ \n.x"
	b.env = append(b.env, "NAME="+name)
	b.sh("mkdir s far; echo 1 > s/f")
	// A relative path starts where the far command runs.
	b.sh(`in_far() { $SYNC --remote-path "cd $PWD/far && ringsync" "$@"; }; in_far s "sshlab:$NAME"; in_far "sshlab:$NAME" back`)
	b.expectCopy("s", "far/"+name)
	b.expectCopy("s", "back")
	b.sh(`$SYNC "$FAR/far/$NAME" absolute; $SYNC s 'sshlab:~/a b'; $SYNC "$(id -un)@sshlab:~/a b/f" file; cmp s/f file`)
	b.expectCopy("s", "absolute")
	b.expectCopy("s", "home/a b")
	b.refuses(`$SYNC "$FAR/s/*" globbed`).has(`s/\*.*no such file`)
}

func TestSSHOneDirectoryOnBothSides(t *testing.T) {
	forVariants(t, []string{"s $FAR/s", "$FAR/s s"}, func(local *box, operands string) {
		b := local.withSSH(sshlab.Options{})
		b.sh("mkdir -p s/in; echo 1 | tee s/f s/in/g")
		b.refuses("$SYNC --delete " + operands).has("same directory")
		b.refuses("ringsync verify " + operands).has("same directory")
		b.refuses("$SYNC --delete --force-delete " + strings.Replace(operands, "s ", "s/in ", 1)).has("inside destination")
	})
}

func TestSSHRefusalsNeedNoLogin(t *testing.T) {
	t.Parallel()
	b := newBox(t).withSSH(sshlab.Options{})
	b.sh("mkdir s; echo 1 > s/f")
	for _, flag := range []string{"--engine rw", "--depth 4", "--chunk 4K", "--direct", "--engine kernel --readahead", "--ring-features none", "--sqpoll", "--direct --iopoll", "--io-stats", "--trace", "--timeline t.svg"} {
		name, _, _ := strings.Cut(flag, " ")
		b.refuses("ringsync sync s $FAR/d " + flag).has(name + " works only between local paths")
	}
	for command, message := range map[string]string{
		"sync --direct $FAR/s d":              "--direct works only",
		"sync --manifest m s $FAR/d":          "write sshlab:m",
		"sync --backup-dir $FAR/old $FAR/s d": "not on the destination's machine",
		"sync --timeout soon s $FAR/d":        "--timeout soon",
		"sync missing $FAR/d":                 "missing",
		"sync -- s -V:d":                      "is no host",
	} {
		b.refuses("ringsync " + command).has(message)
	}
	b.expectLogins(0)
}

func TestSSHFailedLogin(t *testing.T) {
	t.Parallel()
	b := newBox(t).withSSH(sshlab.Options{})
	b.sh("mkdir s; echo 1 > s/f")
	for _, command := range []string{"sync s $FAR/d", "sync $FAR/s d", "verify s $FAR/s", "watch s $FAR/d"} {
		b.refuses("ringsync "+command+` -e "$RINGSYNC_RSH -o PubkeyAuthentication=no"`).has(`Permission denied \(publickey\)`, "could not log in to sshlab")
	}
	b.expectLogins(4)
}

func TestSSHBandwidthLimit(t *testing.T) {
	forVariants(t, bothWays(), func(local *box, operands string) {
		b := local.withSSH(sshlab.Options{})
		b.sh("mkdir s; head -c 300K /dev/urandom > s/f")
		start := time.Now()
		b.sh("$SYNC --bwlimit 200K " + operands)
		if took := time.Since(start); took < 1400*time.Millisecond {
			b.Errorf("300 KiB at 200 KiB a second took %v", took)
		}
		b.expectCopy("s", "d")
	})
}

// Channels are added on a long link that has carried 8 MiB. A watch keeps the connection for as long as they take to start.
const (
	longLink      = 20 * time.Millisecond
	countChannels = `--remote-path "echo >> $PWD/channels; exec ringsync"`
)

func TestSSHChannelsShareOneLogin(t *testing.T) {
	t.Parallel()
	b := newBox(t).withSSH(sshlab.Options{Delay: longLink})
	b.sh("mkdir s; head -c 9M /dev/urandom > s/a")
	w := b.watch(countChannels)
	w.until("test $(wc -l < channels) -gt 2")
	b.sh("head -c 15M /dev/urandom > b; mv b s")
	w.converges()
	w.stop().lacks("^ringsync:")
	b.expectLogins(1)

	b.sh("$SYNC $FAR/d back").has(`\Asynced 2 files .*\n\z`)
	b.expectCopy("s", "back")
	b.expectLogins(2)
	b.awaitNoFarProcess()
}

func TestSSHServerThatAllowsOneChannel(t *testing.T) {
	t.Parallel()
	b := newBox(t).withSSH(sshlab.Options{Delay: longLink, MaxSessions: 1})
	b.sh("mkdir s; head -c 9M /dev/urandom > s/a")
	w := b.watch(countChannels)
	await(t, "sshd to refuse a channel", func() bool {
		said, err := os.ReadFile(b.server.Log)
		testenv.Check(t, err)
		return strings.Contains(string(said), "no more sessions")
	})
	b.sh("head -c 1M /dev/urandom > b; mv b s")
	w.converges()
	w.stop().has(`\A(synced .*\n)+\z`)
	b.sh("wc -l < channels").has("^1$")
	b.expectLogins(1)
}
