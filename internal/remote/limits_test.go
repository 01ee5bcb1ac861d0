package remote

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"ringsync/internal/core/source"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/receive"
	"ringsync/internal/remote/send"
	"ringsync/internal/remote/wire"
	"ringsync/internal/test/testenv"
)

// A whole run works off what it is sent, so whether a peer gets past a limit would
// be a race. These tests give the messages to one end while it does no work.

// expectLimit hands over message after message. The first least must be accepted, and not all of the first most.
func expectLimit(t *testing.T, least, most int, handle func(i int) error) {
	t.Helper()
	for i := range most {
		if err := handle(i); err != nil {
			if i < least || !errors.Is(err, wire.ErrMalformed) {
				t.Errorf("message %d: %v", i, err)
			}
			return
		}
	}
	t.Errorf("%d messages were accepted", most)
}

// newIdleSource has been told that its first walk begins.
func newIdleSource(t *testing.T) *receive.Source {
	src := receive.New(t.Context(), deafConn(t), receive.Options{})
	testenv.Check(t, errors.Join(src.Handle(new(mockSender).offer(), 0), src.Handle(&protocol.WalkBegins{}, 0)))
	return src
}

func TestListingWindowIsEnforced(t *testing.T) {
	const cost = 1 << 10
	src := newIdleSource(t)
	testenv.Check(t, src.Handle(&protocol.Listing{Dir: 1, Head: top().Head}, 0))
	expectLimit(t, protocol.ListingWindow/cost, protocol.ListingWindow/cost+1, func(int) error { return src.Handle(&protocol.Listing{Dir: 1}, cost) })
}

func TestDepthIsBounded(t *testing.T) {
	src := newIdleSource(t)
	expectLimit(t, protocol.MaxDepth+1, protocol.MaxDepth+2, func(i int) error {
		return src.Handle(listing(uint64(i+1), uint64(i), []string{"d"}), 0)
	})
}

func TestNamesOfOneDirectoryAreBounded(t *testing.T) {
	src, name := newIdleSource(t), strings.Repeat("n", protocol.MaxName)
	part := &protocol.Listing{Dir: 1, Names: slices.Repeat([]string{name}, 4096)}
	testenv.Check(t, src.Handle(&protocol.Listing{Dir: 1, Head: top().Head}, 0))
	fit := protocol.MaxHeld / (len(part.Names) * protocol.HeldFor(name))
	expectLimit(t, fit, fit+1, func(int) error { return src.Handle(part, 0) })
}

// unmade is a target that wants bytes, and cannot be made.
type unmade struct{ source.Target }

func (unmade) WantsBytes() bool             { return true }
func (unmade) HasBasis() bool               { return false }
func (unmade) Create() (int, uint64, error) { return -1, 0, errors.ErrUnsupported }

// askForFiles sends requests that are numbered from 1, and leaves their answers waiting.
func askForFiles(t *testing.T, src *receive.Source, count int) (source.Walk, source.Reader) {
	pass, err := src.Walk()
	testenv.Check(t, err)
	reader := pass.NewReader(t.Context(), nil)
	for _, name := range numbered(count) {
		req := &source.Request{Entry: source.Entry{Dir: dirAt("."), Name: name}, Target: unmade{}, Done: func() {}}
		req.Inode.Stat.Size = 1 << 30 // which fills a batch
		reader.Fetch(req)
	}
	return pass, reader
}

func TestContentWindowIsEnforced(t *testing.T) {
	const cost = 1 << 20
	src := newIdleSource(t)
	askForFiles(t, src, 1)
	testenv.Check(t, src.Handle(&protocol.Begin{Request: 1, Size: 1 << 30, Data: 1 << 30}, 0))
	expectLimit(t, protocol.ContentWindow/cost, protocol.ContentWindow/cost+1, func(i int) error {
		return src.Handle(&protocol.Content{Request: 1, Offset: int64(i), Data: []byte{0}}, cost)
	})
}

func TestFilesOnTheirWayAreBounded(t *testing.T) {
	src := newIdleSource(t)
	askForFiles(t, src, protocol.MaxOpen+1)
	expectLimit(t, protocol.MaxOpen, protocol.MaxOpen+1, func(i int) error { return src.Handle(&protocol.Begin{Request: uint64(i + 1)}, 0) })
}

func openSender(t testing.TB, dir string) *send.Sender {
	sender, err := send.Open(send.Options{Dir: dir, Spelled: dir, Jobs: 1})
	testenv.Check(t, err)
	return sender
}

// newBusySender has listed "large", and then waits for credit in the middle of sending it.
func newBusySender(t *testing.T) *send.Sender {
	dir := t.TempDir()
	testenv.Check(t, os.WriteFile(dir+"/large", nil, 0o644))
	testenv.Check(t, os.Truncate(dir+"/large", 4*protocol.ContentWindow))
	sender := openSender(t, dir)
	t.Cleanup(sender.Close)
	near, far := newConns(t)
	sender.Start(t.Context(), far)
	await[*protocol.WalkEnds](near)
	large := wanting(".", "large")
	large.Items[0].ReadHoles = true
	testenv.Check(t, sender.Handle(large))
	await[*protocol.Begin](near)
	return sender
}

func TestWaitingRequestsAreBounded(t *testing.T) {
	sender := newBusySender(t)
	more := wanting(".", slices.Repeat([]string{"large"}, 1024)...)
	fit := protocol.MaxRequests / len(more.Items)
	expectLimit(t, fit, fit+1, func(int) error { return sender.Handle(more) })
}

func TestWaitingQueriesAreBounded(t *testing.T) {
	longest := strings.Repeat("a/", wire.MaxMessage/2-10) + "a"
	for path, limit := range map[string]struct{ least, most int }{
		"a":     {protocol.MaxOpen, 4 * protocol.MaxOpen},
		longest: {0, protocol.MaxHeld/len(longest) + 2},
	} {
		sender := openSender(t, t.TempDir()) // it is never started
		defer sender.Close()
		expectLimit(t, limit.least, limit.most, func(int) error { return sender.Handle(&protocol.Query{Path: path}) })
	}
}

func TestEarlyQueriesDoNotKeepASenderFromStarting(t *testing.T) {
	sender, conn := openSender(t, t.TempDir()), deafConn(t)
	defer sender.Close()
	expectLimit(t, 0, 4*protocol.MaxOpen, func(int) error { return sender.Handle(&protocol.Query{Path: "."}) })
	started := make(chan struct{})
	go func() { sender.Start(t.Context(), conn); close(started) }()
	select {
	case <-started:
	case <-time.After(5 * time.Second):
		t.Error("Start did not return")
	}
}
