package remote

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/zeebo/xxh3"

	"ringsync/internal/core/job"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/op"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/test/testenv"
	"ringsync/internal/tree/operand"
	"ringsync/internal/wording"
)

type messages = []protocol.Message

// sent is what each of the mock's files holds.
const sent = "from afar"

func inode(kind meta.Type) plan.Inode {
	when := meta.Time{Sec: 1_700_000_000}
	st := meta.Stat{ID: meta.ID{Dev: 1, Ino: 2}, Mode: uint32(kind) | 0o755, Links: 1, Size: int64(len(sent)), Atime: when, Mtime: when, Ctime: when}
	return plan.Inode{Stat: st, Known: plan.Xattrs}
}

func linkToOutside() plan.Inode {
	link := inode(meta.Symlink)
	link.Known, link.LinkTarget = link.Known|plan.LinkTarget, "../outside"
	return link
}

// listing is a whole directory, whose entries are regular files. The root has the number 1.
func listing(number, parent uint64, subdirs []string, names ...string) *protocol.Listing {
	l := &protocol.Listing{
		Dir: number, Head: &protocol.Head{Parent: parent, Inode: inode(meta.Directory), Subdirs: len(subdirs)},
		Names: append(subdirs, names...), NamesEnd: true, Last: true,
	}
	for i := range names {
		l.Entries = append(l.Entries, protocol.Entry{Position: int64(len(subdirs) + i), Inode: inode(meta.File)})
	}
	return l
}

func top(names ...string) *protocol.Listing { return listing(1, 0, nil, names...) }

// with returns a listing after a change to it.
func with(l *protocol.Listing, change func(*protocol.Listing)) *protocol.Listing {
	change(l)
	return l
}

// walkOf is a whole walk of directories that each lie in the one before.
func walkOf(dirs ...*protocol.Listing) (all messages) {
	for _, dir := range dirs {
		all = append(all, dir)
	}
	for i := range dirs {
		all = append(all, &protocol.Leave{Dir: dirs[len(dirs)-1-i].Dir})
	}
	return append(all, &protocol.WalkEnds{})
}

// delivery is the answer to a request for content.
type delivery struct {
	begin   *protocol.Begin
	content *protocol.Content
	reply   *protocol.Reply
}

func deliver(request uint64) delivery {
	size, sum := int64(len(sent)), xxh3.HashString128(sent).Bytes()
	reply := &protocol.Reply{Request: request, Inode: inode(meta.File), Size: size, Digest: protocol.Digest(sum[:])}
	reply.Inode.Known = plan.Xattrs | plan.Sum
	copy(reply.Inode.Sum[:], sum[:])
	return delivery{&protocol.Begin{Request: request, Size: size, Data: size}, &protocol.Content{Request: request, Data: []byte(sent)}, reply}
}

func (d delivery) all() messages { return messages{d.begin, d.content, d.reply} }

// mockSender says what it is told to, and is otherwise honest.
type mockSender struct {
	file    string // that it offers
	walk    messages
	deliver func(delivery) messages
	// hangsUp ends the link after the first delivery.
	hangsUp bool

	result   *protocol.Result
	failures []error
}

func (m *mockSender) offer() *protocol.Offer {
	return &protocol.Offer{Dir: "src", File: m.file, Lineage: make([]operand.Mark, 1), Root: inode(meta.Directory)}
}

func (m *mockSender) run(conn protocol.Conn) {
	say(conn, m.offer(), &protocol.WalkBegins{})
	say(conn, m.walk...)
	for {
		received, _, err := conn.Receive()
		if err != nil {
			return
		}
		switch r := received.(type) {
		case *protocol.Walk:
			conn.Send(&protocol.WalkBegins{})
			say(conn, m.walk...)
		case *protocol.Query:
			conn.Send(m.answer(r))
		case *protocol.Requests:
			if m.serve(conn, r); m.hangsUp {
				return
			}
		case *protocol.Failure:
			m.failures = append(m.failures, r.Err)
		case *protocol.Result:
			m.result = r
			return
		}
	}
}

func (m *mockSender) answer(q *protocol.Query) *protocol.Answer {
	a := &protocol.Answer{Number: q.Number, Yes: true}
	if q.Topic == protocol.State {
		a.Err = fs.ErrNotExist
	}
	for _, message := range m.walk {
		if l, ok := message.(*protocol.Listing); ok && l.Dir == 1 && q.Topic == protocol.Names {
			a.Names = l.Names
		}
	}
	return a
}

func (m *mockSender) serve(conn protocol.Conn, r *protocol.Requests) {
	for i, item := range r.Items {
		switch d := deliver(r.First + uint64(i)); {
		case m.deliver != nil:
			say(conn, m.deliver(d)...)
		case item.Content:
			say(conn, d.all()...)
		default:
			conn.Send(d.reply)
		}
	}
}

// envFor compiles a task's selection, as a front end does.
func envFor(t testing.TB, task *order, failures *[]error) (env op.Env) {
	var err error
	env.Trees, err = job.Select(&task.Selection, "")
	testenv.Check(t, err)
	env.Sink.Failure = func(err error) { *failures = append(*failures, wording.Error(err)) }
	return env
}

// receiveFrom runs a task into the sandbox's tree, or the task's Dest below that. It returns all that went wrong.
type receiveFrom func(mockSender, order) error

// withEachReceiver runs a test against a client that pulls, and a server that is pushed to.
func withEachReceiver(t *testing.T, name string, before files, test func(*sandbox, receiveFrom)) {
	t.Run(name+"/client", func(t *testing.T) {
		s := newSandbox(t, before)
		test(s, s.pull)
	})
	t.Run(name+"/server", func(t *testing.T) {
		s := newSandbox(t, before)
		test(s, s.bePushedTo)
	})
}

func (s *sandbox) pull(m mockSender, task order) error {
	task.Pull, task.Source, task.Dest = true, "src/wanted", s.tree+task.Dest
	var failures []error
	result := runClient(s, task, envFor(s, &task, &failures), func(conn protocol.Conn) {
		await[*protocol.Task](conn)
		m.run(conn)
	})
	return errors.Join(append(failures, wording.Error(result.Err))...)
}

func (s *sandbox) bePushedTo(m mockSender, task order) error {
	task.Source, task.Dest = "src/wanted", s.tree+task.Dest
	err := runServer(s, Limits{}, func(conn protocol.Conn) {
		sendTask(conn, task)
		m.run(conn)
	})
	if m.result == nil {
		return errors.Join(err, errors.New("there was no result"))
	}
	return errors.Join(append(m.failures, err, m.result.Err)...)
}
