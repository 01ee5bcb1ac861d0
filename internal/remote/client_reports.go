package remote

import (
	"ringsync/internal/model/event"
	"ringsync/internal/op"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/send"
	"ringsync/internal/remote/wire"
)

// reports passes on to the user what a server says of the run that it makes.
type reports struct {
	env    op.Env
	sender *send.Sender
	result chan *protocol.Result

	ended bool
	// These hold the result to what has been reported.
	failures, findings int64
}

func (r *reports) take(m protocol.Message, _ int) error {
	if r.ended {
		return protocol.Unexpected(m)
	}
	sink := &r.env.Sink
	switch m := m.(type) {
	case *protocol.Action:
		to := sink.Action
		if m.Action.Verb >= event.Current {
			to = sink.Left
		}
		if to != nil {
			to(m.Action)
		}
	case *protocol.Arrival:
		if sink.Arrived == nil {
			return protocol.Unexpected(m)
		}
		sink.Arrived(m.Arrival)
	case *protocol.Start:
		sink.Began(m.Start)
	case *protocol.Warning:
		sink.Warn(&m.Problem)
	case *protocol.Progress:
		sink.Meter.ShowWork(m.Reading)
	case *protocol.Failure:
		r.failures++
		sink.Failure(m.Err)
	case *protocol.Finding:
		r.findings++
		if r.env.Finding == nil {
			return protocol.Unexpected(m)
		}
		r.env.Finding(m.Finding)
	case *protocol.Result:
		if r.failures > 0 && m.Summary.Failed == 0 && m.Err == nil || r.findings > 0 && m.Checked.OK() && m.Err == nil {
			return wire.Malformed("its result hides what it reported")
		}
		r.ended = true
		r.result <- m
	default:
		return r.sender.Handle(m)
	}
	return nil
}
