package e2e

import (
	"bufio"
	"io"
	"regexp"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
)

// lineWhileFlushesHang keeps every flush waiting until the progress line has matched so many times, and returns its last match.
func (b *box) lineWhileFlushesHang(command, pattern string, times int) (match []string) {
	master, terminal := testenv.Terminal(b)
	testenv.Check(b, unix.IoctlSetWinsize(int(master.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Col: 120}))
	cmd, seen := b.command("export TERM=xterm; exec "+command), make(chan struct{})
	cmd.Stderr = terminal
	testenv.StartIntercepted(b, cmd, testenv.FlushCalls, func() { <-seen })
	testenv.Check(b, terminal.Close())
	drawn, wanted := bufio.NewReader(master), regexp.MustCompile(pattern)
	for looks := 0; times > 0 && looks < 300; looks++ {
		line, err := drawn.ReadString('\r')
		if match = wanted.FindStringSubmatch(line); match != nil {
			times--
		}
		if err != nil {
			break
		}
	}
	close(seen)
	_, _ = io.Copy(io.Discard, drawn) // which ends in EIO when the other side closes
	testenv.Check(b, cmd.Wait())
	if times > 0 {
		b.Fatalf("the progress line did not keep showing %q", pattern)
	}
	return match
}

func TestProgressFollowsADeviceThatStandsStill(t *testing.T) {
	onDisk := func(t *testing.T) *box {
		b := parallelBox(t).asRoot()
		b.attach("disk", testenv.NewDisk(b, "ext4").Dir)
		b.sh("mkdir s disk/d") // so that the run need not flush before it copies
		return b
	}
	t.Run("at the end", func(t *testing.T) {
		b := onDisk(t)
		b.sh("head -c 1M /dev/zero > s/f")
		b.lineWhileFlushesHang("ringsync sync s disk/d", `flushing +[\d.]+ \w+/1.0 MiB`, 2)
	})
	t.Run("on the way", func(t *testing.T) {
		b := onDisk(t)
		b.sh("head -c 120M /dev/zero | split -b 2M - s/")
		shown := b.lineWhileFlushesHang("ringsync sync -j2 s disk/d", `flushing +(?:(\d+) MiB|\d\.\d MiB|[\d.]+ K?i?B)/`, 2)[1]
		if ahead, _ := strconv.Atoi(shown); ahead > 2*16+2*2 { // two batches, and a file for each worker
			t.Errorf("the line was %d MiB ahead of the device", ahead)
		}
	})
}
