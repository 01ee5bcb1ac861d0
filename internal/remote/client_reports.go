package remote

import (
	"ringsync/internal/model/event"
	"ringsync/internal/op"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
)

// reports passes on to the user what a server says of the run that it makes.
type reports struct {
	env op.Env
	// others takes the messages that are no reports.
	others func(protocol.Message) error
	result chan *protocol.Result
	// hasTotals says that the server has the only tree, so it also counts ahead.
	hasTotals bool

	ended bool
	// These hold the result to what has been reported.
	failures, findings, faults int64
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
	case *protocol.Start:
		sink.Began(m.Start)
	case *protocol.Warning:
		sink.Warn(&m.Problem)
	case *protocol.Progress:
		if sink.Meter.ShowWork(m.Reading); r.hasTotals {
			sink.Meter.ShowTotals(m.Reading)
		}
	case *protocol.Failure:
		r.failures++
		sink.Failure(m.Err)
	case *protocol.Finding:
		r.findings++
		if r.env.Finding == nil {
			return protocol.Unexpected(m)
		}
		r.env.Finding(m.Finding)
	case *protocol.SnapshotLine:
		if r.env.Line == nil {
			return protocol.Unexpected(m)
		}
		if fault := m.Line.Fault; fault != nil && !fault.Mended {
			r.faults++
		}
		r.env.Line(m.Line)
	case *protocol.Result:
		if m.Err == nil && (r.failures > 0 && m.Summary.Failed == 0 || r.findings > 0 && m.Checked.OK() || r.faults > m.Faults.Left()) {
			return wire.Malformed("its result hides what it reported")
		}
		r.ended = true
		r.result <- m
	default:
		return r.others(m)
	}
	return nil
}
