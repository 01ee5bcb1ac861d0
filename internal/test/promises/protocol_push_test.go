package promises

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ringsync/internal/model/plan"
	"ringsync/internal/remote"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
	"ringsync/internal/test/testenv"
)

// pushedFiles is the content of each file of the recorded push. The large one takes several frames.
func pushedFiles() map[string]string {
	return map[string]string{"empty": "", "new\nline\xff": "odd", "dir/small": "small", "dir/large": strings.Repeat("0123456789\n", 60_000)}
}

var pushedTime = time.Unix(1_700_000_000, 123_456_789)

type pipeConnection struct{ link *wire.Link }

func (c pipeConnection) Link() *wire.Link { return c.link }
func (c pipeConnection) Close()           { c.link.Close() }

// serve starts a server in a directory that has one extra file, and returns the client's end.
func serve(t *testing.T, tap io.Writer) *wire.Link {
	t.Chdir(t.TempDir())
	testenv.Check(t, errors.Join(os.MkdirAll("copy/dir", 0o755), os.WriteFile("copy/extra", nil, 0o644)))
	clientIn, serverOut := io.Pipe()
	serverIn, clientOut := io.Pipe()
	opts := wire.Options{Timeout: 30 * time.Second}
	client, server := wire.New(clientIn, clientOut, opts), wire.New(io.TeeReader(serverIn, tap), serverOut, opts)
	served := make(chan error)
	go func() {
		err := remote.Serve(context.Background(), server, remote.Limits{})
		server.Close()
		served <- err
	}()
	t.Cleanup(func() { client.Close(); testenv.Check(t, <-served) })
	return client
}

// recordPush returns all the frames that a real client sends.
func recordPush(t *testing.T) []byte {
	var frames bytes.Buffer
	t.Run("record", func(t *testing.T) {
		link := serve(t, &frames)
		for name, content := range pushedFiles() {
			path := filepath.Join("src", name)
			testenv.Check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o600), os.Chtimes(path, pushedTime, pushedTime)))
		}
		testenv.Check(t, os.Symlink("dir/small", "src/link"))
		task := protocol.Task{Source: "src", Dest: "copy"}
		task.Spec.Policy.Delete.When = plan.After
		client := remote.Client{Dial: func(context.Context) (remote.Connection, error) { return pipeConnection{link}, nil }}
		defer client.Close()
		testenv.Check(t, client.Run(t.Context(), task, remote.Env{}).Err)
	})
	return frames.Bytes()
}

// replay is a recorded client. A server numbers its requests in no fixed order, so
// what answered them is kept apart, by the size of the file.
type replay struct {
	unasked    []protocol.Message
	deliveries map[int64][]protocol.Message
	mayDelete  *protocol.Answer
}

func readReplay(t *testing.T, frames []byte) *replay {
	r, begun := &replay{deliveries: map[int64][]protocol.Message{}}, map[uint64][]protocol.Message{}
	for conn := readerOf(t, frames); ; {
		m, _, err := conn.Receive()
		if errors.Is(err, wire.ErrClosed) {
			return r
		}
		testenv.Check(t, err)
		switch m := m.(type) {
		case *protocol.Begin, *protocol.Content:
			begun[*requestOf(m)] = append(begun[*requestOf(m)], m)
		case *protocol.Reply:
			r.deliveries[m.Size] = append(slices.Clone(begun[m.Request]), m)
		case *protocol.Answer:
			r.mayDelete = m
		case *protocol.Offer:
			m.Kernel++ // or, until the next boot, its inode numbers would be taken for ours
			r.unasked = append(r.unasked, m)
		default:
			r.unasked = append(r.unasked, m)
		}
	}
}

func requestOf(m protocol.Message) *uint64 {
	switch m := m.(type) {
	case *protocol.Begin:
		return &m.Request
	case *protocol.Content:
		return &m.Request
	}
	return &m.(*protocol.Reply).Request
}

func (r *replay) run(t *testing.T, conn protocol.Conn) *protocol.Result {
	for _, m := range r.unasked {
		conn.Send(m)
	}
	for {
		m, _, err := conn.Receive()
		testenv.Check(t, err)
		switch m := m.(type) {
		case *protocol.Requests:
			for i, item := range m.Items {
				for _, part := range r.deliveries[int64(len(pushedFiles()[filepath.Join(m.Dir, item.Name)]))] {
					*requestOf(part) = m.First + uint64(i)
					conn.Send(part)
				}
			}
		case *protocol.Query:
			if r.mayDelete.Number = m.Number; m.Topic != protocol.MayDelete {
				t.Fatalf("the recording has no answer to %+v", m)
			}
			conn.Send(r.mayDelete)
		case *protocol.Failure:
			t.Error(m.Err)
		case *protocol.Result:
			return m
		}
	}
}

func TestFirstProtocolsClientCanStillPush(t *testing.T) {
	client := readReplay(t, recording(t, "push.frames", func() []byte { return recordPush(t) }))
	result := client.run(t, protocol.Conn{Link: serve(t, io.Discard)})
	if got := result.Synced; result.Err != nil || got.Files != int64(len(pushedFiles())) || got.Deleted != 1 || got.Failed != 0 {
		t.Fatalf("%+v", result)
	}
	for name, want := range pushedFiles() {
		content, err := os.ReadFile("copy/" + name)
		testenv.Check(t, err)
		info, err := os.Stat("copy/" + name)
		testenv.Check(t, err)
		if string(content) != want || info.Mode() != 0o600 || !info.ModTime().Equal(pushedTime) {
			t.Errorf("%q has %d bytes, mode %v and time %v", name, len(content), info.Mode(), info.ModTime())
		}
	}
	if target, err := os.Readlink("copy/link"); target != "dir/small" {
		t.Errorf("the symlink leads to %q: %v", target, err)
	}
	if _, err := os.Lstat("copy/extra"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the extra file: %v", err)
	}
}
