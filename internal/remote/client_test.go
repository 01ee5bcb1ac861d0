package remote

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/op"
	"ringsync/internal/op/compare"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
	"ringsync/internal/test/testenv"
	"ringsync/internal/wording"
)

// pushTo pushes to a server that only says the reports. It returns what the user would be shown of them.
func pushTo(t *testing.T, task order, reports ...protocol.Message) (result protocol.Result, shown []string) {
	env := op.Env{Finding: func(f compare.Finding) { shown = append(shown, f.Detail) }}
	env.Sink.Failure = func(err error) { shown = append(shown, text.Error(wording.Error(err))) }
	env.Sink.Warning = func(p *problem.Problem) { shown = append(shown, wording.Sentence(p)) }
	task.Source, task.Dest = t.TempDir(), "copy"
	result = runClient(t, task, env, func(conn protocol.Conn) {
		await[*protocol.WalkEnds](conn)
		say(conn, reports...)
	})
	return result, shown
}

func TestResultMayNotHideWhatWasReported(t *testing.T) {
	failure, finding := &protocol.Failure{Err: fs.ErrPermission}, &protocol.Finding{Finding: compare.Finding{Kind: compare.Missing, Path: "a"}}
	for name, c := range map[string]struct {
		verify bool
		report protocol.Message
		result protocol.Result
		want   error
	}{
		"failure counted": {false, failure, *begun(event.Summary{Failed: 1}, compare.Summary{}), nil},
		"failure hidden":  {false, failure, protocol.Result{}, wire.ErrMalformed},
		"finding counted": {true, finding, *begun(event.Summary{}, compare.Summary{Missing: 1}), nil},
		"finding hidden":  {true, finding, protocol.Result{}, wire.ErrMalformed},
	} {
		c.result.Began = true
		if got, _ := pushTo(t, order{Verify: c.verify}, c.report, &c.result); !errors.Is(got.Err, c.want) {
			t.Errorf("%s: %v", name, got.Err)
		}
	}
}

func TestNoResultIsNoSuccess(t *testing.T) {
	got, _ := pushTo(t, order{}, &protocol.Action{Action: event.Action{Verb: event.Copy, Path: "a"}})
	if _, lost := errors.AsType[*LostError](got.Err); !lost || !got.Began {
		t.Errorf("%+v", got)
	}
	if got, _ := pushTo(t, order{}, &protocol.Result{}); !errors.Is(got.Err, wire.ErrMalformed) {
		t.Errorf("a refusal without a reason: %+v", got)
	}
}

func TestSenderCannotDeclareAPullDone(t *testing.T) {
	s := newSandbox(t, nil)
	got := runClient(t, order{Pull: true, Source: "src", Dest: s.tree}, op.Env{}, func(conn protocol.Conn) {
		await[*protocol.Task](conn)
		conn.Send(begun(event.Summary{}, compare.Summary{}))
	})
	s.expectError(got.Err, wire.ErrMalformed, "out of turn")
}

func TestServersWordsAreEscaped(t *testing.T) {
	words := errors.New(hostileWords)
	result, shown := pushTo(t, order{},
		&protocol.Failure{Err: &fs.PathError{Op: hostileWords, Path: hostileWords, Err: words}},
		&protocol.Failure{Err: os.NewSyscallError(hostileWords, words)},
		&protocol.Finding{Finding: compare.Finding{Kind: compare.Differs, Detail: hostileWords}},
		&protocol.Result{Err: words},
	)
	if len(shown) != 3 || result.Err == nil {
		t.Fatalf("%q, %v", shown, result.Err)
	}
	for _, line := range append(shown, text.Error(result.Err)) {
		expectEscaped(t, line)
	}
}

func TestPullKeepsTheDestinationToItself(t *testing.T) {
	task := deleting(request.Selection{})
	task.Pull, task.Source, task.Dest, task.Write.BackupDir = true, "src", t.TempDir(), "backups"
	var told *protocol.Task
	runClient(t, task, op.Env{}, func(conn protocol.Conn) { told = await[*protocol.Task](conn) })
	if told == nil || told.Source().Path != "src" || told.Dests != nil || told.Write.BackupDir != "" {
		t.Errorf("%+v", told)
	}
}

func TestSilentServerRunsIntoTheClientsOwnTimeout(t *testing.T) {
	for _, pull := range []bool{false, true} {
		task := order{Pull: pull, Source: t.TempDir(), Dest: t.TempDir()}
		synctest.Test(t, func(t *testing.T) {
			got := runClient(t, task, op.Env{}, func(protocol.Conn) { time.Sleep(2 * patience) })
			if !errors.Is(got.Err, wire.ErrStalled) {
				t.Errorf("pull %v: %v", pull, got.Err)
			}
		})
	}
}

func TestClientAndServerAgree(t *testing.T) {
	tree := files{"a": "a", "empty": "", "dir/large": strings.Repeat("large", 200_000), "dir/$(x) '*' -\n": "odd", "link": "-> ../outside"}
	for name, c := range map[string]struct {
		selection request.Selection
		want      files
		failures  int
	}{
		"whole tree":                     {want: tree},
		"missing entry in the list":      {only("absent", "a"), files{"a": "a"}, 1},
		"file as a listed path's parent": {only("empty/below", "a"), files{"a": "a"}, 1},
	} {
		for direction, pull := range map[string]bool{"push": false, "pull": true} {
			t.Run(name+"/"+direction, func(t *testing.T) {
				s, task := newSandbox(t, nil), order{Pull: pull, Selection: c.selection}
				task.Source, task.Dest = t.TempDir(), s.tree
				tree.write(t, task.Source)
				var failures []error
				got := runClient(t, task, envFor(t, &task, &failures), func(conn protocol.Conn) { _ = Serve(t.Context(), conn.Link, Limits{}) })
				testenv.Check(t, got.Err)
				if s.expectFiles(c.want); len(failures) != c.failures || got.Summary.Failed != int64(c.failures) {
					t.Errorf("%+v, %v", got.Summary, failures)
				}
			})
		}
	}
}
