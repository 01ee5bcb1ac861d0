package remote

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"ringsync/internal/core/job"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/op"
	"ringsync/internal/op/compare"
	"ringsync/internal/op/snapshot"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/send"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// send serves a source until the client says Stop, or closes the link. The error is a refusal.
func (s *server) send(t *serverTask, opts send.Options, away []string) error {
	var jail *pinned
	if s.limits.Jail != nil {
		jail = &pinned{jail: s.limits.Jail}
		defer jail.close()
	}
	sender, err := prepareSender(t.ctx, t.task, opts, s.sink(), jail)
	if err != nil {
		return err
	}
	defer sender.Close()
	if len(away) > 0 {
		s.conn.Send(&protocol.Away{Paths: away})
	}
	meter := &event.Meter{}
	if t.task.Progress {
		sender.CountAhead(t.ctx, meter)
	}
	s.session.setHandler(t.stopOr(func(m protocol.Message, _ int) error { return sender.Handle(m) }))
	if sender.Start(t.ctx, s.conn); t.task.Progress {
		defer s.reportProgress(meter.Read)()
	}
	<-t.ctx.Done()
	return nil
}

// sink has the reports that every client wants.
func (s *server) sink() event.Sink {
	return event.Sink{
		Start:   func(start event.Start) { s.conn.Send(&protocol.Start{Start: start}) },
		Warning: func(p *problem.Problem) { s.conn.Send(&protocol.Warning{Problem: *p}) },
		Failure: func(err error) { s.conn.Send(&protocol.Failure{Err: err}) },
	}
}

var errSignalled = errors.New("its ringsync was stopped by a signal; finished files are in place, and running again does the rest")

// receive runs the task here, and reports to the client.
func (s *server) receive(t *serverTask) *protocol.Result {
	task, conn := t.task, s.conn
	env := job.Env{Trees: t.trees, Within: s.limits.Jail.within(), Sink: s.sink()}
	if task.Actions {
		env.Sink.Action = func(a event.Action) { conn.Send(&protocol.Action{Action: a}) }
	}
	if task.Left {
		env.Sink.Left = env.Sink.Action
	}
	if task.Progress {
		env.Sink.Meter = &event.Meter{}
		read := env.Sink.Meter.Inspect
		if task.Policy.IsRsync() { // whose --timeout takes any change for a sign of life
			read = env.Sink.Meter.Read
		}
		defer s.reportProgress(read)()
	}
	if s.dest != nil && task.Write.Locking == request.Exclusive {
		task.Write.Locking = request.AlreadyHeld
	} else if s.dest == nil {
		env.KeepRoot = s.keepDest
	}
	if s.dest != nil { // the lock is on that one
		task.SameDest = watchedSignature(s.dest)
	}

	r := receiving{task: task, source: t.source, jail: s.limits.Jail}
	r.env = op.Env{Env: env, Finding: func(f compare.Finding) { conn.Send(&protocol.Finding{Finding: f}) }}
	r.env.Line = func(line snapshot.Line) { conn.Send(&protocol.SnapshotLine{Line: line}) }
	task.Write.DryRun = task.Write.DryRun || s.limits.ReadOnly
	var result protocol.Result
	if task.HasSender() {
		result = r.run(t.ctx)
	} else {
		result = s.doAlone(t.ctx, task, r.env)
	}
	if errors.Is(result.Err, context.Canceled) {
		result.Began, result.Err = true, errSignalled
	}
	if !task.Stay { // before the result, after which the next run may start
		s.releaseDest()
	} else if s.dest != nil {
		result.Dest = watchedSignature(s.dest)
	}
	busy := &result.Summary.Busy
	*busy = protocol.Chunks(*busy)[0]
	if !task.Stay {
		*busy = nil
	}
	return &result
}

// watchedSignature has no names, since the next round may replace them all.
func watchedSignature(dest *os.File) meta.Signature {
	return operand.SignatureOf(fsx.FD(int(dest.Fd()))).MayLoseAll()
}

var errGaveWay = errors.New("the client fell silent, and another run wanted the destination")

// keepDest holds the lock until releaseDest, or until the link seems dead and another run waits for it.
func (s *server) keepDest(root *os.File) {
	ctx, cancel := context.WithCancel(s.ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		if job.AwaitRival(ctx, root, s.conn.Link.Silence) {
			s.session.fail(errGaveWay)
		}
	})
	s.dest, s.releaseDest = root, func() {
		cancel()
		watching.Wait()
		_ = root.Close()
		s.dest, s.releaseDest = nil, func() {}
	}
}

// reportProgress sends the meter's reading whenever that has changed, until stop returns.
func (s *server) reportProgress(read func() event.Reading) (stop func()) {
	var last event.Reading
	return event.Every(context.Background(), 200*time.Millisecond, func() {
		if now := read(); now != last {
			s.conn.Send(&protocol.Progress{Reading: now})
			last = now
		}
	})
}
