package catchup

import (
	"context"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/job"
	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/op"
	"ringsync/internal/op/watch"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/request"
)

// Listener is a watch's end. A nil one has no callers.
type Listener struct {
	req     request.Request
	terms   map[string]uint64
	callers chan *watch.Caller
	ctx     context.Context
	cancel  context.CancelFunc

	mu sync.Mutex
	// sockets has one for each of the spellings. knowsHome goes by NoteHome's ofDest.
	sockets   []*os.File
	spellings []request.Request
	knowsHome map[bool]bool
}

// Listen is given the request as the user made it. Close must follow.
func Listen(req request.Request) (*Listener, error) {
	l := &Listener{req: req, terms: valuesOf(termsOf(req)), callers: make(chan *watch.Caller), knowsHome: map[bool]bool{}}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	if err := l.listenFor(req); err != nil {
		l.cancel()
		return nil, err
	}
	return l, nil
}

func (l *Listener) listenFor(spelling request.Request) error {
	fd, err := newSocket()
	if err != nil {
		return err
	}
	socket := os.NewFile(uintptr(fd), "socket")
	if err = unix.Bind(fd, addressOf(&spelling)); err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		_ = socket.Close()
		return err
	}
	l.sockets, l.spellings = append(l.sockets, socket), append(l.spellings, spelling)
	go l.accept(l.ctx, socket)
	return nil
}

// NoteHome takes the home on the far machine of the destination, or else of the sources.
// A sync may then spell those from the home or from the top, and still needs no login.
func (l *Listener) NoteHome(ofDest bool, home string) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.knowsHome[ofDest] || l.ctx.Err() != nil {
		return
	}
	l.knowsHome[ofDest] = true
	for _, known := range l.spellings {
		_ = l.listenFor(respell(known, ofDest, home)) // a path outside the home has no other address
	}
}

// Callers is for watch.Options.
func (l *Listener) Callers() <-chan *watch.Caller {
	if l == nil {
		return nil
	}
	return l.callers
}

// Close leaves each sync that still waits to do the work itself. So the destination should be free by now.
func (l *Listener) Close() {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, socket := range l.sockets {
		_ = socket.Close()
	}
	l.cancel()
}

func (l *Listener) accept(ctx context.Context, socket *os.File) {
	const afterShortage = 100 * time.Millisecond // of descriptors or memory
	raw, closed := socket.SyscallConn()
	for closed == nil {
		var fd int
		var err error
		closed = raw.Read(func(listening uintptr) bool {
			fd, _, err = unix.Accept4(int(listening), socketFlags)
			return err != unix.EAGAIN
		})
		if closed != nil {
			return
		} else if err != nil {
			time.Sleep(afterShortage)
		} else if conn, _, trusted := trust(fd); trusted {
			go l.serve(ctx, conn)
		}
	}
}

// serve holds the reports back until the round has ended, so that a sync which does not read them cannot hold up the watch.
func (l *Listener) serve(ctx context.Context, conn protocol.Conn) {
	defer conn.Link.Close()
	defer context.AfterFunc(ctx, conn.Link.Close)()
	conn.Send(&protocol.Watching{Terms: l.terms})
	m, _, _ := conn.Receive()
	task, asks := m.(*protocol.Task)
	if !asks {
		return
	}

	var reports []protocol.Encoded
	var mu sync.Mutex // a connection that is given up may still be reporting
	report := func(m protocol.Message) {
		mu.Lock()
		defer mu.Unlock()
		reports = append(reports, protocol.Encode(m))
	}
	done := make(chan struct{})
	caller := &watch.Caller{Explain: task.Policy.Explain, Done: func(result job.Result, err error) {
		result.Summary.Busy = nil
		report(&protocol.Result{Result: op.Result{Result: result}, Err: err})
		close(done)
	}}
	caller.Sink.Warning = func(p *problem.Problem) { report(&protocol.Warning{Problem: *p}) }
	caller.Sink.Failure = func(err error) { report(&protocol.Failure{Err: err}) }
	if task.Actions {
		caller.Sink.Action = func(a event.Action) { report(&protocol.Action{Action: a}) }
	}
	for callers, isDone := l.callers, false; !isDone; {
		select {
		case callers <- caller:
			callers = nil
		case <-done:
			isDone = true
		case <-ctx.Done():
			return
		}
	}

	conn.Send(&protocol.Watching{Trees: treesOf(&l.req)})
	mu.Lock()
	all := reports
	mu.Unlock()
	for _, encoded := range all {
		if conn.SendEncoded(encoded) != nil {
			return
		}
	}
	conn.Link.Finish()
}
