// Package move is a sync that then takes its entries out of the source. No other
// package changes a source.
//
// Within one mount, entries are renamed (rename.go). The rest are copied by a run that
// flushes and reads back, and are removed only once all of that is durable (remove.go).
package move

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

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
	far     job.Runner // nil if the destination is on this machine
	pair    operand.Pair
	source  fsx.Subdirs
	lock    *os.File // on the source
	dest    *os.File // holds the lock; nil if it is far, or in a dry run
	renames bool     // both lie in one mount
	// guardsXattrs keeps a source whose copy lacks some.
	guardsXattrs bool
	afterChange  string // advice for a file that has changed
	arrived      []arrival
	lostName     map[meta.ID]bool // in any of the sources
	began        bool
	summary      event.Summary
}

// Run moves what is selected from a source on this machine. far, if set, makes the run for a destination on another.
// Entries that fail are reported and counted, and stay in the source. Files and Bytes count those that have left it.
func Run(ctx context.Context, req request.Request, env job.Env, far job.Runner) (job.Result, error) {
	m := &mover{req: req, env: env, far: far, guardsXattrs: !req.Move.DropXattrs, lostName: map[meta.ID]bool{}, afterChange: "; --overwrite moves it again"}
	if err := m.open(); err != nil {
		return job.Result{}, err
	}
	defer m.close()
	move := m.copyAndRemove
	if m.renames && !req.Write.DryRun {
		move = m.renameAndRemove
	}
	err := move(ctx)
	return job.Result{Began: m.began, Summary: m.summary}, err
}

func (m *mover) open() (err error) {
	source, policy := string(m.req.Source().Path), &m.req.Policy
	if m.env.Select.FollowLinks {
		return errors.New("-L would take files out of places that the source only points to; move takes a symlink itself")
	}
	if st, err := os.Lstat(source); err == nil && st.Mode()&fs.ModeSymlink != 0 && !operand.IsDirectory(source) {
		return fmt.Errorf("source %s is a symlink; name the file itself, or use mv for the link", text.Quote(source))
	}
	policy.Compare = plan.Comparison{Method: plan.ByContent, ReadBack: true}
	policy.Existing, policy.FindRenames = plan.Existing{NoClobber: !m.req.Move.Overwrite, KeepTorn: !m.req.Move.Overwrite, KeepOtherTypes: true}, plan.NoRenames

	if m.pair.SrcDir, m.pair.SrcName, err = operand.Source(source); err != nil {
		return err
	}
	if m.far == nil {
		if err := job.SetOperands(&m.req, &m.env); err != nil {
			return err
		}
		m.pair = m.env.Pair
	}
	if m.source.Root, err = fsx.OpenRoot(m.pair.SrcDir); err != nil {
		return &fs.PathError{Op: "open source", Path: m.pair.SrcDir, Err: err}
	}
	if err := m.lockSource(); err != nil {
		m.close()
		return err
	}
	m.renames = m.far == nil && isOnOneMount(m.source.Root, m.pair.DstDir)
	return nil
}

// lockSource keeps out a run that would take the source's files for its own copies. Moves may share a source.
func (m *mover) lockSource() error {
	fd, err := fsx.Open(m.source.Root, ".", unix.O_RDONLY, 0, false)
	if err != nil { // nor could it be locked as a destination
		return nil
	}
	m.lock = os.NewFile(uintptr(fd), m.pair.SrcDir)
	if unix.Flock(fd, unix.LOCK_SH|unix.LOCK_NB) == unix.EWOULDBLOCK {
		return fmt.Errorf("another run is writing to the source %s; wait for it", text.Quote(m.pair.SrcDir))
	}
	return nil
}

func (m *mover) close() {
	if m.lock != nil {
		_ = m.lock.Close()
	}
	m.source.Close()
	fsx.Close(m.source.Root)
	if m.dest != nil {
		_ = m.dest.Close()
	}
}

func (m *mover) copyAndRemove(ctx context.Context) error {
	safe, err := m.sync(ctx, m.req, m.env)
	if safe {
		m.removeArrived(ctx)
		return ctx.Err()
	}
	return err
}

// sync makes one run, and reports whether what has arrived may leave the source.
func (m *mover) sync(ctx context.Context, req request.Request, env job.Env) (safe bool, err error) {
	env.Sink = m.listen(env.Sink)
	if m.dest == nil {
		env.KeepRoot = func(root *os.File) { m.dest = root }
	}
	run := m.far
	if run == nil {
		run = job.Run
	}
	result, err := run(ctx, req, env)
	s, total := &result.Summary, &m.summary
	m.began = m.began || result.Began
	total.Replaced, total.Verified, total.Failed = total.Replaced+s.Replaced, total.Verified+s.Verified, total.Failed+s.Failed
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
	if s := &m.summary; kind == meta.File {
		s.Files, s.Bytes = s.Files+1, s.Bytes+size
		if renamed {
			s.Renamed++
		}
	}
	if m.env.Sink.Gone != nil {
		m.env.Sink.Gone(path, kind, renamed)
	}
}
