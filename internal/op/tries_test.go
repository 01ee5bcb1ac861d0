package op

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"ringsync/internal/core/job"
	"ringsync/internal/core/record"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/op/snapshot"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/testenv"
	"ringsync/internal/tree/operand"
)

type spelledSource struct{ source.Source }

func (spelledSource) Spell(int, string) string { return "far:s" }

func TestRetriedVerifyRefusesOtherDirectories(t *testing.T) {
	src, dst, other := t.TempDir(), t.TempDir(), t.TempDir()
	req := request.Request{Op: request.Verify}
	req.Retry.Run = 1
	try := func(src, dst string) error {
		var env Env
		env.Far, env.Pair.DstDir = &job.Far{Source: spelledSource{}, Root: operand.SignatureOf(fsx.Path(src))}, dst
		env.Sink.Start = func(start event.Start) { req.Retry.Began, req.Retry.Trees = 1, start.Trees }
		return holdToFirstTry(&req, &env)
	}

	if err := errors.Join(try(src, dst), try(src, dst)); err != nil {
		t.Errorf("the same directories: %v", err)
	}
	if err := try(src, other); !errors.Is(err, problem.DestReplaced) {
		t.Errorf("another destination: %v", err)
	}
	if err := try(other, dst); err == nil || !strings.Contains(err.Error(), "source far:s is no longer") {
		t.Errorf("another source: %v", err)
	}
}

func TestNoteOfVersion1IsReadByItsOwnRun(t *testing.T) {
	const run = 1<<63 | 7
	want := Tries{
		Ended: 2, Said: 9, Recent: []event.Action{{Verb: event.Copy, Path: "caf\xe9", Type: meta.File, Size: 5}}, HasRemoved: true,
		Trees: meta.Trees{Source: meta.Signature{Inode: 3}, Dest: meta.Signature{Inode: 4, Names: []uint64{5, 1 << 63}, Looks: 6}},
	}
	want.Total.Began, want.Total.Summary = true, event.Summary{Files: 8, Bytes: 1 << 40, Deleted: 3, Failed: 1, Withheld: true}
	want.Total.Snapshot.Made = snapshot.Snapshot{Time: time.Unix(1800000000, 0).UTC(), State: snapshot.Unfinished}
	state := t.TempDir()
	t.Setenv("XDG_STATE_HOME", state)
	take := func(run uint64) (tries Tries) {
		baton, note := record.TakeBaton(t.Context(), "/backup", run, func(string) bool { return false })
		defer baton.Drop()
		tries.decode(note)
		baton.Write(want.encode())
		return tries
	}
	take(run)
	files, _ := filepath.Glob(state + "/ringsync/*.baton")
	if len(files) != 1 {
		t.Fatalf("the notes are %q", files)
	}
	fixture, err := os.ReadFile("testdata/version1.baton")
	testenv.Check(t, errors.Join(err, os.WriteFile(files[0], fixture, 0o600)))

	for _, from := range []string{"the fixture", "this build"} {
		if got := take(run); !reflect.DeepEqual(got, want) {
			t.Errorf("from %s: got %+v, want %+v", from, got, want)
		}
	}
	if got := take(run + 2); !reflect.DeepEqual(got, Tries{}) {
		t.Errorf("another run got %+v", got)
	}
	testenv.Check(t, os.WriteFile(files[0], fixture[:len(fixture)-1], 0o600))
	if got := take(run); !reflect.DeepEqual(got, Tries{}) {
		t.Errorf("a note that is cut short gave %+v", got)
	}
}
