package catchup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/job"
	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
)

// ErrNoWatch says that the sync has to do the work itself: the watch has ended, or is of other trees after all.
var ErrNoWatch = errors.New("no watch has done the work")

// Watch is a running one, as a sync sees it.
type Watch struct {
	req     request.Request
	conn    protocol.Conn
	process int // 0 if it lies outside this container
}

// Find is given the request as the user made it. It returns nil unless this user watches the same operands. Close must follow.
func Find(req request.Request) *Watch {
	fd, err := newSocket()
	if err != nil {
		return nil
	}
	if unix.Connect(fd, addressOf(&req)) != nil {
		fsx.Close(fd)
		return nil
	}
	conn, process, trusted := trust(fd)
	if !trusted {
		return nil
	}
	return &Watch{req, conn, process}
}

// Close does not stop a round that has been asked for.
func (w *Watch) Close() { w.conn.Link.Close() }

// String names it in a message.
func (w *Watch) String() string {
	if w.process == 0 {
		return "the watch of these trees"
	}
	return fmt.Sprintf("the watch of these trees (process %d)", w.process)
}

// CatchUp has the watch make a round, and reports that as a sync would.
func (w *Watch) CatchUp(ctx context.Context, sink event.Sink) (job.Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(ctx, w.Close)()
	defer w.whenStopped(ctx, func() { cancel(fmt.Errorf("%v is stopped; continue it with fg, or end it", w)) })()

	result, err := w.converse(&sink)
	if errors.Is(err, ErrNoWatch) && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, err
}

func (w *Watch) converse(sink *event.Sink) (job.Result, error) {
	greeting, greets := w.receive().(*protocol.Watching)
	if !greets {
		return job.Result{}, ErrNoWatch
	}
	unmet, inherited := compare(termsOf(w.req), greeting.Terms)
	if len(unmet) > 0 {
		return job.Result{}, fmt.Errorf("%v differs from this sync in %s; give the sync the same flags to have it catch up, or end it", w, strings.Join(unmet, ", and in "))
	}
	task := &protocol.Task{Actions: sink.Action != nil}
	task.Policy.Explain = w.req.Policy.Explain
	w.conn.Send(task)

	if answer, answers := w.receive().(*protocol.Watching); !answers || answer.Trees != treesOf(&w.req) {
		return job.Result{}, ErrNoWatch
	}
	if len(inherited) > 0 {
		sink.Warn(&problem.Problem{Sentence: fmt.Sprintf("%v did the work, with its own %s", w, strings.Join(inherited, ", and "))})
	}
	for {
		switch m := w.receive().(type) {
		case *protocol.Action:
			sink.Action(m.Action)
		case *protocol.Warning:
			sink.Warn(&m.Problem)
		case *protocol.Failure:
			sink.Failure(m.Err)
		case *protocol.Result:
			if m.Err != nil {
				m.Err = fmt.Errorf("%v could not catch up: %w", w, m.Err)
			}
			return m.Result.Result, m.Err
		default:
			return job.Result{}, ErrNoWatch
		}
	}
}

// receive returns nil once the watch is gone.
func (w *Watch) receive() protocol.Message {
	m, _, err := w.conn.Receive()
	if err != nil {
		return nil
	}
	return m
}

// whenStopped looks out for Ctrl-Z, after which the watch would never answer. It lets a short pause pass.
func (w *Watch) whenStopped(ctx context.Context, giveUp func()) (stop func()) {
	const interval, looks = 100 * time.Millisecond, 10
	seen := 0
	return event.Every(ctx, interval, func() {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", w.process))
		if afterName := stat[bytes.LastIndexByte(stat, ')')+1:]; !bytes.HasPrefix(afterName, []byte(" T")) {
			seen = 0
		} else if seen++; seen == looks {
			giveUp()
		}
	})
}
