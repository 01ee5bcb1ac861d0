// Package move is a sync that then takes its entries out of the source. No other
// package changes a source.
//
// Within one mount, entries are renamed (rename.go). The rest are copied by a run that
// flushes and reads back, and are removed only once all of that is durable.
//
// A move runs at the destination, where it looks at each copy a last time (copies.go). The
// removing is done by a Source (source.go), which may be at the far end of a connection.
package move

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"ringsync/internal/core/job"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

var errDiffers = errors.New("exists with other content, so the source stays; --overwrite replaces it")

type mover struct {
	req     request.Request
	env     job.Env
	pair    operand.Pair
	source  *Source      // nil if it is far
	dest    *os.File     // holds the lock; nil in a dry run
	renames bool         // both lie in one mount
	copies  *fsx.Subdirs // of dest, during the removals
	arrived []arrival
	names   map[meta.ID]int // how many the last sync has found of each file that has several
	began   bool
	refused bool // the source takes no more orders
	summary event.Summary
}

// Run moves what is selected, once the operands have been set. Entries that fail are
// reported and counted, and stay in the source. Files and Bytes count those that have left it.
func Run(ctx context.Context, req request.Request, env job.Env) (_ job.Result, err error) {
	policy := &req.Policy
	policy.Compare = plan.Comparison{Method: plan.ByContent, ReadBack: true}
	policy.Keep.OlderDirTimes = true
	policy.Existing, policy.FindRenames = plan.Existing{NoClobber: !req.Move.Overwrite, KeepTorn: !req.Move.Overwrite, KeepOtherTypes: true}, plan.NoRenames
	m := &mover{req: req, env: env, pair: env.Pair}
	defer m.close()
	if env.Far == nil {
		if m.source, err = OpenSource(&req, m.pair); err != nil {
			return job.Result{}, err
		}
		m.renames = m.source.isOnMountOf(m.pair.DstDir)
	}
	if m.renames && !req.Write.DryRun {
		err = m.renameAndRemove(ctx)
	} else {
		err = m.copyAndRemove(ctx)
	}
	return job.Result{Began: m.began, Summary: m.summary}, err
}

// keepDest leaves the closing to a caller that wants the destination too.
func (m *mover) keepDest(root *os.File) {
	if m.dest = root; m.env.KeepRoot != nil {
		m.env.KeepRoot(root)
	}
}

func (m *mover) close() {
	if m.source != nil {
		m.source.Close()
	}
	if m.dest != nil && m.env.KeepRoot == nil {
		_ = m.dest.Close()
	}
}

func (m *mover) copyAndRemove(ctx context.Context) error {
	safe, err := m.sync(ctx, m.req, m.env)
	if safe {
		m.removeArrived(ctx)
		m.countStaying()
		return ctx.Err()
	}
	return err
}

func (m *mover) countStaying() {
	s := &m.summary
	s.Removing, s.StayingFiles, s.StayingBytes = true, -s.Files, -s.Bytes
	for i := range m.arrived {
		if a := &m.arrived[i]; a.order.Type == meta.File {
			s.StayingFiles, s.StayingBytes = s.StayingFiles+1, s.StayingBytes+a.order.Size
		}
	}
}

// sync makes one run, and reports whether what has arrived may leave the source.
func (m *mover) sync(ctx context.Context, req request.Request, env job.Env) (safe bool, err error) {
	env.Sink, env.KeepRoot = m.listen(env.Sink), nil
	if m.dest == nil {
		env.KeepRoot = m.keepDest
	}
	result, err := job.Run(ctx, req, env)
	s, total := &result.Summary, &m.summary
	m.began = m.began || result.Began
	total.Replaced, total.Verified, total.Failed = total.Replaced+s.Replaced, total.Verified+s.Verified, total.Failed+s.Failed
	total.Gained, total.Data = total.Gained+s.Gained, total.Data+s.Data
	safe = err == nil && (s.Durable || req.Write.DryRun)
	if !safe && err == nil {
		m.fail(errors.New("the copy is incomplete, so its files stay in the source; running again does the rest"))
	}
	return safe, err
}

// listen adds to the user's sink what a move needs, and puts a sync's reports in a move's terms.
func (m *mover) listen(user event.Sink) event.Sink {
	sink := user
	sink.Arrived = func(a event.Arrival) { m.arrived = append(m.arrived, newArrival(&a)) }
	m.names = map[meta.ID]int{}
	sink.AlsoFound(m.countName)
	sink.Warning = func(p *problem.Problem) {
		if p.Code == problem.SameInode {
			m.fail(fmt.Errorf("some entries, such as %s, are hard links to their source and not copies; they stay in the source", text.Quote(p.Path)))
		} else {
			user.Warn(p)
		}
	}
	sink.Failure = func(err error) {
		if failure, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, problem.Clobber) {
			err = &fs.PathError{Op: failure.Op, Path: failure.Path, Err: errDiffers}
		}
		user.Failure(err)
	}
	if user.Action != nil {
		sink.Action = func(a event.Action) {
			wouldRename := m.renames && m.req.Write.DryRun && a.Type != meta.Directory && a.Verb != event.Repair
			if a.Verb != event.SkipType && !wouldRename {
				user.Action(a)
			}
		}
	}
	return sink
}

func (m *mover) fail(err error) {
	m.summary.Failed++
	m.env.Sink.Failure(err)
}

func (m *mover) noteGone(path string, kind meta.Type, size int64, renamed bool) {
	m.summary.Gained++
	if meter := m.env.Sink.Meter; !renamed {
		meter.Remove()
	} else if kind == meta.File && !m.req.Write.DryRun { // which has been counted by its sync
		meter.Pass(1, size)
	}
	if s := &m.summary; kind == meta.File {
		s.Files, s.Bytes = s.Files+1, s.Bytes+size
		if renamed {
			s.Renamed++
		}
	}
	gone := event.Action{Verb: event.Take, Path: path, Type: kind}
	if renamed {
		gone.Verb = event.TakeByRename
	}
	if m.env.Sink.Action != nil && m.req.Op == request.Move {
		m.env.Sink.Action(gone)
	}
}
