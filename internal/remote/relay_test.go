package remote

import (
	"context"
	"errors"
	"strings"
	"testing"

	"ringsync/internal/model/event"
	"ringsync/internal/op"
	"ringsync/internal/op/compare"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
	"ringsync/internal/test/testenv"
)

// clientOf returns a client whose every login starts the server anew.
func clientOf(t testing.TB, name string, server func(protocol.Conn)) *Client {
	return &Client{Name: name, Dial: func(context.Context) (Connection, error) {
		near, far := newEnds(t)
		c := &pipeConnection{near: near}
		c.running.Go(func() {
			defer far.exit()
			server(far.Conn)
			far.Link.Finish()
		})
		return c, nil
	}}
}

func runRelay(t *testing.T, task order, source, dest func(protocol.Conn)) protocol.Result {
	client := clientOf(t, "dest", dest)
	client.Source = clientOf(t, "source", source)
	defer client.Close()
	req := task.task().Request
	req.Sources[0].Host.Name = "source"
	return client.Run(t.Context(), req, op.Env{})
}

func serving(t *testing.T) func(protocol.Conn) {
	return func(conn protocol.Conn) { _ = Serve(t.Context(), conn.Link, Limits{}) }
}

func expectBrokenBy(t *testing.T, name string, got protocol.Result) {
	t.Helper()
	if lost, _ := errors.AsType[*LostError](got.Err); lost == nil || lost.Name != name || !errors.Is(lost, wire.ErrMalformed) {
		t.Errorf("want %s to have broken the protocol: %v", name, got.Err)
	}
}

func TestRelayPassesOnNothingThatOnlyAClientMaySay(t *testing.T) {
	task := order{Source: t.TempDir(), Dest: t.TempDir()}
	orders := []protocol.Message{deleting(request.Selection{}).task(), &protocol.Paths{}, &protocol.Stop{}, &protocol.Manifest{}}
	saying := func(m protocol.Message) func(protocol.Conn) {
		return func(conn protocol.Conn) {
			await[*protocol.Task](conn)
			conn.Send(m)
			await[*protocol.Result](conn)
		}
	}
	for _, m := range append(orders, &protocol.Walk{}, &protocol.Action{}, begun(event.Summary{}, compare.Summary{})) {
		expectBrokenBy(t, "source", runRelay(t, task, saying(m), serving(t)))
	}
	for _, m := range append(orders, &protocol.WalkEnds{}) {
		expectBrokenBy(t, "dest", runRelay(t, task, serving(t), saying(m)))
	}
}

func TestRelayTellsTheSourceNothingOfTheDestination(t *testing.T) {
	task := order{Source: "src", Dest: "copy"}
	task.Write.BackupDir = "backups"
	var told *protocol.Task
	got := runRelay(t, task, func(conn protocol.Conn) { told = await[*protocol.Task](conn) }, serving(t))
	if told == nil || told.Dests != nil || told.Write.BackupDir != "" || !errors.Is(got.Err, wire.ErrClosed) {
		t.Errorf("%+v, %v", told, got.Err)
	}
}

func TestRelayedDestinationCannotHaveTheSourceRemoved(t *testing.T) {
	s := newSandbox(t, files{"a": "a"})
	var answer *protocol.Answer
	runRelay(t, order{Source: s.tree, Dest: "copy"}, serving(t), func(conn protocol.Conn) {
		listed := await[*protocol.Listing](conn)
		await[*protocol.WalkEnds](conn)
		conn.Send(&protocol.Query{Topic: protocol.Obey, Path: ".", Orders: []event.Order{{Step: event.Remove, Path: "a", ID: listed.Entries[0].Inode.Stat.ID}}})
		answer = await[*protocol.Answer](conn)
	})
	if s.expectFiles(files{"a": "a"}); answer == nil || len(answer.Outcomes) > 0 {
		t.Errorf("%+v", answer)
	}
}

func TestServersManifestIsChecked(t *testing.T) {
	sum := strings.Repeat("0", 32)
	for text, want := range map[string]error{
		sum + "  ./a\n":      nil,
		sum + "  ./../a\n":   wire.ErrMalformed,
		sum + "  /etc/a\n":   wire.ErrMalformed,
		"echo no manifest\n": wire.ErrMalformed,
	} {
		client := clientOf(t, "far", func(conn protocol.Conn) {
			await[*protocol.Task](conn)
			say(conn, &protocol.Manifest{Text: text}, begun(event.Summary{}, compare.Summary{}))
		})
		got := client.Run(t.Context(), request.Request{Op: request.Hash, Sources: []request.Location{{Host: request.Host{Name: "far"}, Path: "."}}}, op.Env{})
		if client.Close(); !errors.Is(got.Err, want) {
			t.Errorf("%q: %v", text, got.Err)
		} else if want == nil {
			var saved strings.Builder
			if testenv.Check(t, got.Lines.Save(&saved)); saved.String() != text {
				t.Errorf("got %q", saved.String())
			}
		}
	}
}
