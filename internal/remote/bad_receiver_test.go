package remote

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"ringsync/internal/model/event"
	"ringsync/internal/op/compare"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
	"ringsync/internal/test/testenv"
)

// mockReceiver has read a whole walk, and asks what it likes.
type mockReceiver struct{ conn protocol.Conn }

func wanting(dir string, names ...string) *protocol.Requests {
	m := &protocol.Requests{First: 1, Dir: dir}
	for _, name := range names {
		m.Items = append(m.Items, protocol.Request{Name: name, Open: true, Content: true})
	}
	return m
}

// fetch returns what content comes, and the error of the reply or of the link.
func (r mockReceiver) fetch(m *protocol.Requests) (content string, err error) {
	for r.conn.Send(m); ; {
		received, _, err := r.conn.Receive()
		if err != nil {
			return content, err
		}
		switch m := received.(type) {
		case *protocol.Content:
			content += string(m.Data)
		case *protocol.Reply:
			return content, m.Err
		}
	}
}

// query returns the names in the answer, or "found" for an entry's state.
func (r mockReceiver) query(topic protocol.Topic, path string, like ...string) string {
	r.conn.Send(&protocol.Query{Topic: topic, Path: path, Like: like})
	switch a := await[*protocol.Answer](r.conn); {
	case a == nil:
		return "no answer"
	case a.Inode != nil:
		return "found"
	default:
		return strings.Join(slices.Sorted(slices.Values(a.Names)), " ")
	}
}

var served = files{
	"a": "a", "b.key": "key", "dir/c": "c", "dir/d.key": "key", "private/e": "e",
	"dir-link": "-> ../outside", "file-link": "-> ../outside/secret",
}

var withoutKeys = order{Selection: excluding("*.key", "private/")}

// withEachSender runs a mock against a client that pushes, and a server that is pulled from.
// The sender must find a breach of the protocol that has the words, or with none, no fault.
func withEachSender(t *testing.T, name string, task order, words string, mock func(*sandbox, mockReceiver)) {
	run := func(s *sandbox, conn protocol.Conn) {
		if await[*protocol.WalkEnds](conn) == nil {
			s.Error("the walk did not end")
		}
		mock(s, mockReceiver{conn})
	}
	judge := func(s *sandbox, err error) {
		if words == "" {
			testenv.Check(s, err)
		} else {
			s.expectError(err, wire.ErrMalformed, words)
		}
	}
	t.Run(name+"/client", func(t *testing.T) {
		s, task := newSandbox(t, served), task
		task.Source, task.Dest = s.tree+task.Source, "copy"
		judge(s, runClient(t, task, envFor(t, &task, new([]error)), func(conn protocol.Conn) {
			run(s, conn)
			conn.Send(begun(event.Summary{}, compare.Summary{}))
		}).Err)
	})
	t.Run(name+"/server", func(t *testing.T) {
		s, task := newSandbox(t, served), task
		task.Pull, task.Source = true, s.tree+task.Source
		judge(s, runServer(t, Limits{}, func(conn protocol.Conn) {
			sendTask(conn, task)
			run(s, conn)
		}))
	})
}

func TestHonestReceiverIsServed(t *testing.T) {
	withEachSender(t, "listed file", withoutKeys, "", func(s *sandbox, r mockReceiver) {
		if content, err := r.fetch(wanting("dir", "c")); content != "c" || err != nil {
			s.Errorf("%q, %v", content, err)
		}
	})
}

func TestSenderServesOnlyWhatItListed(t *testing.T) {
	for name, c := range map[string]struct {
		task  order
		asked *protocol.Requests
		words string
	}{
		"excluded":                 {withoutKeys, wanting(".", "b.key"), "not listed"},
		"after one that is listed": {withoutKeys, wanting("dir", "c", "d.key"), "not listed"},
		"in an excluded directory": {withoutKeys, wanting("private", "e"), "not listed"},
		"not in the list":          {order{Selection: only("dir/c")}, wanting(".", "a"), "not listed"},
		"beside the one file":      {order{Source: "/a"}, wanting(".", "b.key"), "not listed"},
		"through a symlink":        {withoutKeys, wanting("dir-link", "secret"), "not listed"},
		"above the root":           {withoutKeys, wanting("../outside", "secret"), "below the root"},
		"by a climbing name":       {withoutKeys, wanting(".", "../outside/secret"), "single component"},
		"nothing":                  {withoutKeys, wanting("."), "or none"},
	} {
		withEachSender(t, name, c.task, c.words, func(s *sandbox, r mockReceiver) {
			if content, err := r.fetch(c.asked); content != "" || !errors.Is(err, wire.ErrClosed) {
				s.Errorf("%q, %v", content, err)
			}
		})
	}
}

func TestSenderFollowsNoSymlink(t *testing.T) {
	expectNothing := func(s *sandbox, r mockReceiver, m *protocol.Requests) {
		if content, err := r.fetch(m); content != "" || err == nil {
			s.Errorf("%+v: %q, %v", m, content, err)
		}
	}
	withEachSender(t, "that was listed", withoutKeys, "", func(s *sandbox, r mockReceiver) {
		expectNothing(s, r, wanting(".", "file-link"))
		expectNothing(s, r, &protocol.Requests{Dir: ".", Items: []protocol.Request{{Name: "file-link", Sum: true}}})
	})
	withEachSender(t, "that took a listed directory's place", withoutKeys, "", func(s *sandbox, r mockReceiver) {
		if err := errors.Join(os.Rename(s.tree+"/dir", s.tree+"/private/moved"), os.Symlink("private/moved", s.tree+"/dir")); err != nil {
			s.Error(err)
		}
		expectNothing(s, r, wanting("dir", "c"))
	})
}

func TestQueriesRevealOnlyWhatIsSelected(t *testing.T) {
	type answers = map[string]string // by the topic and the path
	for name, c := range map[string]struct {
		task order
		want answers
	}{
		"rules": {withoutKeys, answers{
			"state a": "found", "state b.key": "", "state private": "", "state private/e": "", "state dir-link/secret": "",
			"names .": "a dir dir-link file-link", "names dir": "c", "names private": "", "names dir-link": "",
			"left-out .": "", "left-out private": "", "left-out dir-link": "",
		}},
		"list":     {order{Selection: only("dir/c")}, answers{"state dir/c": "found", "state a": "", "names .": "dir", "names dir": "c", "names private": ""}},
		"one file": {order{Source: "/a"}, answers{"state a": "found", "state b.key": "", "state dir/c": "", "names .": "a", "names dir": ""}},
	} {
		withEachSender(t, name, c.task, "", func(s *sandbox, r mockReceiver) {
			topics := map[string]protocol.Topic{"state": protocol.State, "names": protocol.Names, "left-out": protocol.LeftOut}
			for question, want := range c.want {
				topic, path, _ := strings.Cut(question, " ")
				if got := r.query(topics[topic], path, "e", "secret"); got != want {
					s.Errorf("%s: got %q, want %q", question, got, want)
				}
			}
		})
	}
	withEachSender(t, "above the root", withoutKeys, "below the root", func(s *sandbox, r mockReceiver) {
		if got := r.query(protocol.Names, "../outside"); got != "no answer" {
			s.Error(got)
		}
	})
}

func TestReceiverCannotTurnOnAFeature(t *testing.T) {
	for _, m := range (messages{order{Pull: true, Source: "../outside"}.task(), new(mockSender).offer()}) {
		withEachSender(t, fmt.Sprintf("%T", m), withoutKeys, "out of turn", func(_ *sandbox, r mockReceiver) { r.conn.Send(m) })
	}
}
