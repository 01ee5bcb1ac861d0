package snapshot_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"ringsync/internal/front/cli"
	"ringsync/internal/test/testenv"
)

// firstSnapshots is a directory of snapshots in the first format, with one in each state. It is never written again.
const firstSnapshots = "testdata/snapshots1"

func TestFirstSnapshotsAreStillListed(t *testing.T) {
	const want = `{"type":"snapshot","action":"list","name":"2024-03-01T000000Z.removing","time":"2024-03-01T00:00:00Z","state":"removing"}
{"type":"snapshot","action":"list","name":"2024-03-01T233000Z","time":"2024-03-02T00:30:00+01:00","state":"clean","latest":true}
{"type":"snapshot","action":"list","name":"2024-03-03T120000Z.failed","time":"2024-03-03T13:00:00+01:00","state":"failed"}
{"type":"snapshot","action":"list","name":"2024-03-04T120000Z.unfinished","time":"2024-03-04T13:00:00+01:00","state":"unfinished"}
`
	if out, code := run("snapshot", "--list", "--json", firstSnapshots); code != 0 || out != want {
		t.Fatalf("exit code %d:\n%s", code, out)
	}
}

func TestFirstSnapshotsAreStillContinued(t *testing.T) {
	dir := t.TempDir()
	testenv.Run(t, "cp", "-RP", firstSnapshots, dir+"/d")
	sh := func(script string) string { return testenv.Run(t, "sh", "-ec", `cd "$0"; `+script, dir) }
	sh("mkdir s; cp -p d/2*/in-* s")
	if out, _ := run("snapshot", "--json", dir+"/s", dir+"/d"); !strings.Contains(out, "snapshots of laptop:/home") {
		t.Fatal(out)
	}
	out, code := run("snapshot", "--new-source", "-x", "--keep-last", "1", dir+"/s", dir+"/d")
	if code != 0 || !strings.Contains(out, "synced 0 files") || !strings.Contains(out, " linked=2") {
		t.Fatalf("exit code %d:\n%s", code, out)
	}

	const id = `\d{4}-\d\d-\d\dT\d{6}Z`
	layout := regexp.MustCompile(`^2024-02-29T000000Z\n` + id + `\nlatest\n` + id + `\n` +
		`{"time":"[-\d]{10}T[:\d]{8}(Z|[-+]\d\d:\d\d)","one_file_system":true,"indexed":true}\n{"format":1,"source":".*:/.*/s","exact":true}\n?$`)
	if got := sh("ls d; readlink d/latest; cat d/.ringsync-snapshots/$(readlink d/latest).json d/.ringsync-snapshots/series.json"); !layout.MatchString(got) {
		t.Fatal(got)
	}

	sh(`echo '{"format":2}' > d/.ringsync-snapshots/series.json`)
	if out, code := run("snapshot", "--json", dir+"/s", dir+"/d"); code != 2 || !strings.Contains(out, "has format 2") {
		t.Fatalf("exit code %d:\n%s", code, out)
	}
}

func run(args ...string) (stdout string, code int) {
	var out, errOut strings.Builder
	code = cli.Main(append([]string{"ringsync"}, args...), strings.NewReader(""), &out, &errOut)
	return out.String(), code
}

func TestFirstSnapshotsGainAnIndexAndArePruned(t *testing.T) {
	dir := t.TempDir() + "/d"
	testenv.Run(t, "cp", "-RP", firstSnapshots, dir)
	expect := func(wantCode int, pattern string, args ...string) {
		t.Helper()
		if out, code := run(append([]string{"snapshot", dir}, args...)...); code != wantCode || !regexp.MustCompile(pattern).MatchString(out) {
			t.Fatalf("%v: exit code %d:\n%s", args, code, out)
		}
	}
	expect(0, `^[^\n]*/2024-03-01T233000Z/in-clean\n$`, "--versions", "/home/in-clean")
	expect(0, `^recorded 2024-03-01T233000Z: .*not proved\nrecorded 2024-03-03T120000Z.failed: .*\nchecked 2 snapshots 2 files .* unproven=2\n$`, "--check")
	expect(0, `^checked 2 snapshots`, "--check")
	expect(0, `233000Z .* 1 files .* checked \d{4}-.* clean, latest\n`, "--list")
	testenv.Run(t, "sh", "-c", `echo rot > "$0"/latest/in-clean`, dir)
	expect(1, `^damaged in-clean in 2024-03-01T233000Z\n`, "--check")
	expect(0, `^removed 2024-03-01T000000Z.removing\npruned 1 snapshots .* kept=3\n$`, "--prune", "--keep-last", "1")
}

// testdata/damaged1 is a list of damage in its first format. It is never written again.
func TestFirstListOfDamageIsStillRead(t *testing.T) {
	dir := t.TempDir() + "/d"
	testenv.Run(t, "cp", "-RP", firstSnapshots, dir)
	testenv.Run(t, "cp", "testdata/damaged1", dir+"/.ringsync-snapshots/damaged")
	if out, code := run("snapshot", "--check", dir); code != 1 || !strings.Contains(out, "damaged in-clean in 2024-03-01T233000Z\n") {
		t.Fatalf("exit code %d:\n%s", code, out)
	}
}

func TestLaterListOfDamageIsRefusedAndKept(t *testing.T) {
	dir := t.TempDir() + "/d"
	testenv.Run(t, "cp", "-RP", firstSnapshots, dir)
	list := dir + "/.ringsync-snapshots/damaged"
	testenv.Check(t, os.WriteFile(list, []byte("ringsync damaged 12\n"), 0o600))
	for _, args := range [][]string{{"--check", dir}, {"--new-source", "testdata/upkeep1", dir}} {
		if out, code := run(append([]string{"snapshot", "--json"}, args...)...); code != 2 || !strings.Contains(out, "damaged has format 12") {
			t.Fatalf("%v: exit code %d:\n%s", args, code, out)
		}
	}
	testenv.Run(t, "grep", "-qx", "ringsync damaged 12", list)
}

// testdata/several1.json is the series of two sources, in the first format. It is never written again.
func TestFirstSeriesOfSeveralSourcesIsStillContinued(t *testing.T) {
	dir := t.TempDir()
	testenv.Run(t, "cp", "-RP", firstSnapshots, dir+"/d")
	testenv.Run(t, "cp", "testdata/several1.json", dir+"/d/.ringsync-snapshots/series.json")
	sh := func(script string) { testenv.Run(t, "sh", "-ec", `cd "$0"; `+script, dir) }
	sh("mkdir photos music; touch photos/f music/g")
	args := []string{"snapshot", "--json", dir + "/music", dir + "/photos", dir + "/d"}
	if out, code := run(args...); code != 2 || !strings.Contains(out, "laptop:/home/docs under its own name, with 1 more") {
		t.Fatalf("exit code %d:\n%s", code, out)
	}
	sh(`sed -i "s|laptop:/home|$(uname -n):$(pwd -P)|g" d/.ringsync-snapshots/series.json`)
	if out, code := run(args...); code != 0 {
		t.Fatalf("exit code %d:\n%s", code, out)
	}
}

// testdata/upkeep1 has the files that a check, a hold and an interrupted repair leave. It is never written again.
func TestWhatChecksStoredIsStillRead(t *testing.T) {
	dir := t.TempDir() + "/d"
	testenv.Run(t, "cp", "-RP", firstSnapshots, dir)
	testenv.Run(t, "cp", "-R", "testdata/upkeep1/.", dir+"/.ringsync-snapshots")
	if out, _ := run("snapshot", "--list", dir); !strings.Contains(out, "checked 2024-04-01  clean, damaged, held, latest") {
		t.Fatal(out)
	}
	if out, code := run("snapshot", "--repair", t.TempDir(), dir); code != 0 {
		t.Fatal(out)
	}
	if got := testenv.Run(t, "stat", "-c", "%a %Y", dir+"/2024-03-01T233000Z"); strings.TrimSpace(got) != "750 1709335800" {
		t.Fatal(got)
	}
}
