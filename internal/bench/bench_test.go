package bench

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"ringsync/internal/test/testenv"
)

func TestEveryModeHasItsReferenceFirstAndAHeading(t *testing.T) {
	for _, mode := range Modes() {
		if first := allContenders(mode)[0]; first.name != reference {
			t.Errorf("%s: ratios would be taken against %s", mode, first.name)
		}
		if heading := (Table{Mode: mode}).heading(); strings.HasSuffix(heading, ", ") {
			t.Errorf("%s: the chart's heading is %q", mode, heading)
		}
	}
}

func TestOnlyNamesWhatTheModesHave(t *testing.T) {
	for _, c := range []struct {
		name  string
		mode  Mode
		known bool
	}{{"peers", Remote, true}, {"cp", Warm, true}, {"cp", Remote, false}, {"j64", Unchanged, true}, {"", Warm, false}} {
		if err := checkNames([]string{c.name}, []Mode{c.mode}); (err == nil) != c.known {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestOperandsAreFilledInOnce(t *testing.T) {
	got := newContender("", peers, "rsync -a SRC/ DST-second").command("DST a", "SRC b")
	if want := []string{"rsync", "-a", "DST a/", "SRC b-second"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFigures(t *testing.T) {
	timed := func(seconds ...time.Duration) (samples []sample) {
		for _, s := range seconds {
			samples = append(samples, sample{wall: s * time.Second, peakKiB: int64(s)})
		}
		return samples
	}
	var table Table
	table.add(newContender(reference, engines, "/opt/ringsync sync"), timed(9, 1, 2), nil)
	table.add(newContender("cp", peers, "cp -a"), timed(8, 2, 4, 6), nil)
	table.add(newContender("xcp", peers, "xcp -r"), timed(1), errors.New("wrong"))
	table.computeRatios()
	want := []Row{
		{Name: reference, Group: engines, Command: "ringsync sync", Median: 2, Min: 1, Max: 9, PeakKiB: 9, Ratio: 1},
		{Name: "cp", Group: peers, Command: "cp -a", Median: 5, Min: 2, Max: 8, PeakKiB: 8, Ratio: 2.5},
		{Name: "xcp", Group: peers, Command: "xcp -r", Error: "wrong"},
	}
	if !slices.Equal(table.Rows, want) {
		t.Errorf("\n got %+v\nwant %+v", table.Rows, want)
	}
	if (Report{Tables: []Table{table}}).OwnFailures() {
		t.Error("a peer's failure counts as ours")
	}
	table.add(newContender("rw", engines, "ringsync sync"), nil, errors.New("wrong"))
	if !(Report{Tables: []Table{table}}).OwnFailures() {
		t.Error("our failure does not count")
	}
}

func TestClassesOfSystemCall(t *testing.T) {
	for call, want := range map[string]string{
		"io_uring_enter": "data", "pwrite64": "data", "openat2": "metadata", "newfstatat": "metadata", "linkat": "metadata",
		"flistxattr": "metadata", "futex": "runtime", "io_uring_setup": "runtime",
	} {
		if got := classify(call); got != want {
			t.Errorf("%s is %s, want %s", call, got, want)
		}
	}
}

func TestOlderCopies(t *testing.T) {
	for _, c := range []struct {
		mode                        Mode
		size, wantSize, editedCount int
	}{
		{InPlace, 8 * editedBlock, 8 * editedBlock, 3},
		{InPlace, editedBlock - 1, editedBlock - 1, 0},
		{RemoteReplaced, 2*editedBlock + 9, 2*editedBlock + 9, 3},
		{RemoteReplaced, 0, 0, 0},
		{RemoteInsert, 1100, 1000, 0},
		{RemoteInsert, 1099, 1099, 0},
		{RemoteDense, 8 * record, 7 * record, 7},
		{RemoteDense, 0, 0, 0},
		{RemoteShuffled, record, record, 0},
	} {
		file, err := os.CreateTemp(t.TempDir(), "")
		testenv.Check(t, err)
		testenv.Check(t, file.Truncate(int64(c.size)))
		changed, err := c.mode.fileEdit()(file, int64(c.size), rand.NewChaCha8([32]byte{}))
		testenv.Check(t, errors.Join(err, file.Close()))
		content, err := os.ReadFile(file.Name())
		testenv.Check(t, err)
		edited := 0
		for block := range slices.Chunk(content, editedBlock) {
			if len(bytes.Trim(block, "\x00")) > 0 {
				edited++
			}
		}
		if len(content) != c.wantSize || edited != c.editedCount || changed != (edited > 0 || c.size != c.wantSize) {
			t.Errorf("%+v: %d bytes with %d edited blocks, and changed is %v", c, len(content), edited, changed)
		}
	}
}
