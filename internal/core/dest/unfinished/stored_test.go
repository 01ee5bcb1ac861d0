package unfinished_test

import (
	"os"
	"strings"
	"testing"

	"ringsync/internal/front/cli"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolate(m, testenv.InMemory)) }

// firstUnfinished holds two destinations, as interrupted runs of the first format leave them. They are never written again.
const firstUnfinished = "testdata/unfinished1"

func TestUnfinishedNamesAreStillTheFirst(t *testing.T) {
	const stem = ".ringsync-v1-7212126c1e8b29ec7127b9da019770d4"
	if partial, note := fsx.PartialName("disk.img"), fsx.TornName("disk.img"); partial != stem+".partial" || note != stem+".torn" {
		t.Fatalf("the names are %s and %s", partial, note)
	}
}

// finishExample syncs the disk.img that a script makes onto an example, and returns the summary.
func finishExample(t *testing.T, example, script string, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	testenv.Run(t, "cp", "-R", firstUnfinished+"/"+example, dir+"/d")
	testenv.Run(t, "sh", "-ec", `mkdir "$0/s"; cd "$0/s"; `+script+"; touch -d @1600000000 disk.img .", dir)
	var out, errOut strings.Builder
	code := cli.Main(append([]string{"ringsync", "sync", dir + "/s", dir + "/d"}, flags...), strings.NewReader(""), &out, &errOut)
	if left, err := os.ReadDir(dir + "/d"); code != 0 || err != nil || len(left) != 1 {
		t.Fatalf("exit code %d, and the destination holds %v: %v\n%s%s", code, left, err, &out, &errOut)
	}
	testenv.Run(t, "cmp", dir+"/s/disk.img", dir+"/d/disk.img")
	return out.String()
}

func TestFirstPartialFileIsStillResumed(t *testing.T) {
	out := finishExample(t, "partial", "yes 0123456789abcde | head -c 20000 > disk.img; truncate -s 64M disk.img")
	if !strings.HasSuffix(out, " reused=8192\n") {
		t.Fatal(out)
	}
}

// Without the note, --update would keep the file, which is newer than its source.
func TestFirstNoteStillMarksATornFile(t *testing.T) {
	if out := finishExample(t, "torn", "echo new new new new > disk.img", "--update"); !strings.HasPrefix(out, "synced 1 files") {
		t.Fatal(out)
	}
}

func TestDatedNoteStillMarksATornFile(t *testing.T) {
	finishExample(t, "dated", "echo new new new new > disk.img; touch ../d/.ringsync-*", "--update")
}
