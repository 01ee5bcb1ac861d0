package remote

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"ringsync/internal/core/source"
	"ringsync/internal/model/meta"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/receive"
	"ringsync/internal/remote/send"
	"ringsync/internal/remote/wire"
	"ringsync/internal/test/testenv"
)

// script is messages as they lie in a link's stream: a kind, a length and a body.
func script(t testing.TB, all ...protocol.Message) (stream []byte) {
	near, far := newConns(t)
	go func() { say(near, all...); near.Link.Finish() }()
	for {
		kind, body, err := far.Link.Receive()
		if err != nil {
			return stream
		}
		stream = append(binary.AppendUvarint(append(stream, kind), uint64(len(body))), body...)
	}
}

// play hands over the messages of a script, as a session does, up to the first error.
func play(t *testing.T, stream []byte, handle handler) {
	for c := wire.Reader(stream); len(c.Bytes()) > 0; {
		var kind [1]byte
		var body string
		c.Fixed(kind[:])
		c.String(&body)
		m, err := protocol.Decode(kind[0], []byte(body))
		if err == nil && m != nil {
			err = handle(m, protocol.Encode(m).Cost())
		}
		if err != nil {
			if !errors.Is(err, wire.ErrMalformed) {
				t.Errorf("it ended with %v", err)
			}
			return
		}
	}
}

func expectModestMemory(t *testing.T, stream []byte, perByte int, work func()) {
	t.Helper()
	const fixed = 32 << 20
	if got, most := allocatedBy(work), fixed+perByte*len(stream); got > most {
		t.Errorf("%d bytes were allocated, want at most %d", got, most)
	}
}

// checker is a visitor that must be shown a tree of plain, selected paths.
type checker struct {
	t    *testing.T
	open map[source.Dir]bool
}

type dirAt string

func (d dirAt) Path() string { return string(d) }

func (c checker) Enter(l *source.Listing, parent source.Dir) source.Dir {
	if !protocol.IsPath(l.Path) || c.open[dirAt(l.Path)] || parent != nil && !c.open[parent] {
		c.t.Errorf("entered %q", l.Path)
	}
	c.open[dirAt(l.Path)] = true
	return dirAt(l.Path)
}

func (c checker) Visit(e source.Entry, st *meta.Stat) {
	if !protocol.IsName(e.Name) || e.Name == "left-out" || st.IsDir() || !c.open[e.Dir] {
		c.t.Errorf("visited %+v", e)
	}
}

func (c checker) Leave(d source.Dir)    { delete(c.open, d) }
func (checker) Visited(source.Dir)      {}
func (checker) Fail(*fs.PathError, int) {}
func (checker) Idle()                   {}
func (checker) Resume()                 {}
func (checker) WantsToLeave() bool      { return false }

func FuzzReceiver(f *testing.F) {
	acl := with(top("a"), func(l *protocol.Listing) {
		l.Entries[0].Inode.Xattrs = []meta.Xattr{{Name: "system.posix_acl_access", Value: "\x02\x00\x00\x00\x02\x00\x07\x00\x09\x00\x00\x00"}}
	})
	f.Add(script(f, walkOf(listing(1, 0, []string{"dir"}, "a"), listing(2, 1, nil, "b", "left-in"))...))
	f.Add(script(f, append(deliver(1).all(), deliver(2).all()...)...))
	f.Add(script(f, &protocol.Owner{ID: 9, Name: "daemon"}, acl, &protocol.WalkFailure{Op: "stat", Path: "b", Err: fs.ErrPermission}))
	f.Add(script(f, &protocol.Listing{Dir: 1, Head: top().Head, Names: []string{"a"}}, &protocol.Listing{Dir: 1, NamesEnd: true}, &protocol.Answer{Number: 1}))
	conn, selection := deafConn(f), envFor(f, &order{Selection: excluding("left-out")}, nil).Select

	f.Fuzz(func(t *testing.T, stream []byte) {
		expectModestMemory(t, stream, 1<<10, func() {
			src := receive.New(t.Context(), conn, receive.Options{Select: selection})
			testenv.Check(t, errors.Join(src.Handle(new(mockSender).offer(), 0), src.Handle(&protocol.WalkBegins{}, 0)))
			pass, reader := askForFiles(t, src, 2)
			play(t, stream, src.Handle)

			pass.Close() // as when a link ends: what has come is still visited
			v := checker{t, map[source.Dir]bool{}}
			reader.Visit(v)
			if testenv.Check(t, reader.Close()); len(v.open) > 0 {
				t.Errorf("never left: %v", v.open)
			}
		})
	})
}

func FuzzSender(f *testing.F) {
	const secret = "not to be sent"
	base := f.TempDir()
	files{"tree/a": "a", "tree/dir/b": "b", "tree/left-out": secret, "tree/link": "-> ../c", "tree/up": "-> ..", "c": secret}.write(f, base)
	selection := envFor(f, &order{Selection: excluding("left-out")}, nil).Select
	f.Add(script(f, wanting(".", "a", "link"), &protocol.Abort{Request: 1}, wanting("dir", "b"), &protocol.Credit{Listing: 1, Content: 1}))
	f.Add(script(f, &protocol.Query{Path: "up/c"}, &protocol.Query{Topic: protocol.Names, Path: "dir"}, &protocol.Query{Topic: protocol.LeftOut, Path: ".", Like: []string{"A"}}))
	f.Add(script(f, &protocol.Query{Topic: protocol.MayDelete, Path: "."}, wanting(".", "left-out")))
	f.Add(script(f, wanting("up", "c")))
	f.Add(script(f, &protocol.Walk{Written: []string{"/"}}, wanting(".", "a")))

	f.Fuzz(func(t *testing.T, stream []byte) {
		expectModestMemory(t, stream, 512<<10, func() { // three bytes ask for a walk, with its buffers
			sender, err := send.Open(send.Options{Dir: base + "/tree", Select: selection, Walked: selection, Jobs: 1, NumericIDs: true})
			testenv.Check(t, err)
			near, far := newConns(t)
			sender.Start(t.Context(), far)
			defer sender.Close()
			defer far.Link.Close()
			await[*protocol.WalkEnds](near)
			play(t, stream, func(m protocol.Message, _ int) error {
				err := sender.Handle(m)
				if err == nil && strings.Contains(responseTo(t, m, near), secret) {
					t.Errorf("%+v brought what is not selected", m)
				}
				return err
			})
		})
	})
}

// responseTo waits for all that a message calls for, and returns the content in that.
func responseTo(t *testing.T, m protocol.Message, conn protocol.Conn) (content string) {
	due := 0
	switch m := m.(type) {
	case *protocol.Requests:
		due = len(m.Items)
	case *protocol.Walk, *protocol.Query:
		due = 1
	}
	for due > 0 {
		received, _, err := conn.Receive()
		testenv.Check(t, err)
		switch r := received.(type) {
		case *protocol.Content:
			content += string(r.Data)
		case *protocol.Reply, *protocol.Answer, *protocol.WalkEnds:
			due--
		}
	}
	return content
}
