package snapshot_test

import (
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
		`{"time":"[-\d]{10}T[:\d]{8}(Z|[-+]\d\d:\d\d)","one_file_system":true,"indexed":true}\n{"format":1,"source":".*:/.*/s"}\n?$`)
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
