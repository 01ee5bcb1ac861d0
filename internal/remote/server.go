package remote

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/moby/sys/user"

	"ringsync/internal/core/job"
	"ringsync/internal/core/preflight"
	"ringsync/internal/model/problem"
	"ringsync/internal/op"
	"ringsync/internal/remote/owners"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/receive"
	"ringsync/internal/remote/send"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// Limits are what a server allows its client.
type Limits struct {
	Jail     *Jail
	ReadOnly bool
}

type server struct {
	// tops is the several sources of the last task that had any, and gathered their paths.
	tops     *walk.Tops
	gathered []string

	session *session
	conn    protocol.Conn
	limits  Limits
	ctx     context.Context // ends with the session, or on a signal
	tasks   chan *serverTask
	busy    atomic.Bool

	paths    []string // for the next task
	enclosed []byte   // likewise
	held     int      // their bytes

	dest        *os.File // with its lock, from one task to the next
	releaseDest func()
	lookout     *lookout
	tellHome    sync.Once
}

// serverTask is a task, from its arrival to its result.
type serverTask struct {
	task        *protocol.Task
	trees       job.Trees
	refusal     error
	ctx         context.Context
	cancel      context.CancelFunc
	wasComplete atomic.Bool     // as the Stop has said
	source      *receive.Source // nil if the server sends, or the task has no source
}

// Serve does what the client asks, until that is done or the link ends. It returns
// why the link ended, if that was before its time. Anything else is told to the client.
func Serve(ctx context.Context, link *wire.Link, limits Limits) error {
	s := &server{session: newSession(link), limits: limits, tasks: make(chan *serverTask, 1)}
	s.conn = s.session.conn
	ctx, cancel := s.session.during(ctx)
	defer cancel()
	s.ctx = ctx
	defer s.session.closeAfterGrace(ctx)()
	s.releaseDest = func() {}
	defer func() { s.releaseDest(); s.lookout.close() }()
	go s.session.listen(s.take)

	for {
		select {
		case <-ctx.Done():
			if why := context.Cause(s.session.ctx); !errors.Is(why, wire.ErrClosed) {
				return why
			}
			return nil
		case t := <-s.tasks:
			if result := s.run(t); result != nil && s.session.ctx.Err() == nil {
				s.session.setHandler(ignore) // what the client sent before it saw the result
				s.busy.Store(false)
				s.conn.Send(result)
				if !t.task.Stay || ctx.Err() != nil {
					link.Finish()
					return nil
				}
			}
		}
	}
}

func ignore(protocol.Message, int) error { return nil }

// take readies a task's handler at once, since the sender's messages follow without a pause.
func (s *server) take(m protocol.Message, cost int) error {
	switch m := m.(type) {
	case *protocol.Paths:
		for _, path := range m.Paths {
			if s.held += protocol.HeldFor(path); s.held > protocol.MaxHeld {
				return wire.Malformed("the list of paths is too long")
			}
		}
		s.paths = append(s.paths, m.Paths...)
	case *protocol.Manifest:
		if len(s.enclosed)+len(m.Text) > protocol.MaxHeld {
			return wire.Malformed("the manifest is too long")
		}
		s.enclosed = append(s.enclosed, m.Text...)
	case *protocol.Task:
		if s.busy.Swap(true) {
			return protocol.Unexpected(m)
		}
		if err := takeList(m, s.paths); err != nil {
			return err
		}
		takeEnclosed(m, s.enclosed)
		s.tasks <- s.prepare(m)
		s.paths, s.enclosed, s.held = nil, nil, 0
	default:
		return s.session.handle(m, cost)
	}
	return nil
}

func takeList(task *protocol.Task, paths []string) error {
	if task.Select.Rsync.Listed {
		task.Select.Rsync.Entries = paths
	} else if task.Listed {
		task.Select.List = &walk.List{Recursive: task.Recursive}
		if slices.ContainsFunc(paths, func(path string) bool { return task.Select.List.Add(path) != nil }) {
			return wire.Malformed("the list of paths has a bad one")
		}
	}
	return nil
}

func (s *server) prepare(task *protocol.Task) *serverTask {
	t := &serverTask{task: task}
	t.ctx, t.cancel = context.WithCancel(s.ctx)
	if t.refusal = s.limits.refusal(task); t.refusal == nil {
		t.trees, t.refusal = job.Select(&task.Select, s.limits.Jail.within())
	}
	s.session.setHandler(ignore)
	if t.refusal != nil {
		return t
	}
	if task.Pulls() || !task.HasSender() {
		s.session.setHandler(t.stopOr(ignore))
		return t
	}
	opts, err := receiverOptions(task, t.trees.Select, s.limits.Jail != nil)
	if t.refusal = err; err != nil {
		return t
	}
	t.source = receive.New(t.ctx, s.conn, opts)
	s.session.receiver.Store(t.source)
	s.session.setHandler(t.stopOr(t.source.Handle))
	return t
}

func (t *serverTask) stopOr(other handler) handler {
	return func(m protocol.Message, cost int) error {
		stop, stops := m.(*protocol.Stop)
		if !stops {
			return other(m, cost)
		}
		t.wasComplete.Store(stop.Complete)
		t.cancel()
		return nil
	}
}

// isServed reports a task that a server does, with the operands that it takes.
func isServed(task *protocol.Task) bool {
	if !task.Op.HasSource() {
		return len(task.Sources) == 0 && len(task.Dests) == 1
	}
	if !task.Op.HasDest() {
		return task.Op <= request.Scan && len(task.Sources) == 1 && len(task.Dests) == 0
	}
	served := []request.Op{request.Sync, request.Verify, request.Move, request.Snapshot, request.RepairSnapshots}
	return slices.Contains(served, task.Op) && (task.Pulls() || len(task.Dests) == 1)
}

// onlyReads reports a task that a read-only server does. There, a check stores nothing.
func onlyReads(task *protocol.Task) bool {
	reading := []request.Op{request.Verify, request.VerifyManifest, request.Scan, request.ListSnapshots, request.ListVersions, request.CheckSnapshots}
	removes := task.Move.AfterSync || task.Op == request.Move && !task.Write.DryRun
	return !removes && (task.Pulls() || slices.Contains(reading, task.Op) || returnsLines(task))
}

func (l Limits) refusal(task *protocol.Task) error {
	switch {
	case task.Unknown != "":
		return problem.At(problem.TooOld, task.Unknown)
	case !isServed(task):
		return wire.Malformed("its task is none that a server does")
	case task.Policy.IsRsync() && task.Op != request.Sync:
		return wire.Malformed("only a sync has rsync's dialect")
	case l.ReadOnly && !onlyReads(task):
		return problem.ReadOnly
	}
	return task.Check()
}

// run returns nil if the task ends without a result.
func (s *server) run(t *serverTask) *protocol.Result {
	defer t.cancel()
	if t.task.Stay {
		s.tellHome.Do(s.sendHome)
	}
	err := t.refusal
	if err == nil {
		err = s.settle(t.task)
	}
	if err == nil && t.task.Into && t.task.Pulls() {
		t.trees.Select.Tops, err = s.gatherTops(t.task)
	}
	switch {
	case err != nil:
	case t.task.Pulls():
		if t.task.Lookout != nil {
			err = s.sendRound(t)
		} else {
			err = s.send(t, send.Options{Select: t.trees.Select, Walked: t.trees.Select}, nil)
		}
		if err == nil && t.task.Stay && s.ctx.Err() == nil {
			return &protocol.Result{Result: op.Result{Result: job.Result{Began: true}}}
		}
	default:
		return s.receive(t)
	}
	if err != nil {
		return &protocol.Result{Err: err}
	}
	return nil
}

// gatherTops resolves several sources. A watch keeps those of its first round, since an editor may have a file away for a moment.
func (s *server) gatherTops(task *protocol.Task) (_ *walk.Tops, err error) {
	if task.Lookout == nil || !slices.Equal(s.gathered, task.SourcePaths()) {
		s.lookout.close()
		s.lookout, s.gathered = nil, nil
		if s.tops, err = operand.Gather(task.SourcePaths(), task.Op == request.Move && task.Retry.Began > 0); err == nil {
			s.gathered, s.tops.MayGo = task.SourcePaths(), task.Op == request.Move || task.Lookout != nil
		}
	}
	return s.tops, err
}

// settle reads a task's names as this machine has them, and checks its paths.
func (s *server) settle(task *protocol.Task) error {
	_ = task.ChangePaths(func(path request.Path, base request.Base) (request.Path, error) {
		if base == request.BelowDest || base == request.OnSourceMachine && !task.ServesSource() {
			return path, nil
		}
		return request.Path(s.expandHome(string(path))), nil
	})
	if err := s.limits.Jail.checkTask(task); err != nil {
		return err
	}
	if task.Write.Chown != "" {
		if err := owners.Resolve(task.Write.Chown, &task.Policy.Override); err != nil {
			return err
		}
	}
	return preflight.RequireMounts(task.Mounts)
}

// sendHome says nothing unless "app" and "~/app" are one path, as the client will assume. A jail keeps its place to itself.
func (s *server) sendHome() {
	home := s.expandHome("~")
	if s.limits.Jail == nil && strings.HasPrefix(home, "/") && operand.Identify(fsx.Path(home+"/.")) == operand.Identify(fsx.Path(".")) {
		s.conn.Send(&protocol.Home{Path: home})
	}
}

// expandHome reads ~ and ~name as a shell would. In a jail, the jail is home.
func (s *server) expandHome(path string) string {
	first, _, _ := strings.Cut(path, "/")
	name, hasTilde := strings.CutPrefix(first, "~")
	home := ""
	switch {
	case !hasTilde:
	case s.limits.Jail != nil && name == "":
		home = s.limits.Jail.real
	case s.limits.Jail != nil:
	case name == "" && os.Getenv("SUDO_USER") == "" && os.Getenv("HOME") != "":
		home = os.Getenv("HOME")
	case name == "": // sudo has changed HOME, and not the directory in which the login began
		home, _ = os.Getwd()
	default:
		account, _ := user.LookupUser(name)
		home = account.Home
	}
	if home == "" {
		return path
	}
	return home + path[len(first):]
}
