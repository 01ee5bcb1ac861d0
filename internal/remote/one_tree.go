package remote

import (
	"context"
	"slices"
	"time"

	"ringsync/internal/content/manifest"
	"ringsync/internal/model/meta"
	"ringsync/internal/op"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
)

// ask has a task done that has only one tree. A manifest of this machine goes there, and one that is made comes back.
func (c *Client) ask(ctx context.Context, task *protocol.Task, env op.Env) protocol.Result {
	reports := &reports{env: env, others: protocol.Unexpected, result: make(chan *protocol.Result, 1), hasTotals: true}
	var made madeManifest
	if returnsLines(task) {
		reports.others = made.take
	}
	if err := c.connect(ctx, reports.take); err != nil {
		return protocol.Result{Err: err}
	}
	defer c.session.closeAfterGrace(ctx)()
	if task.Enclosed = env.Enclosed; task.Enclosed != nil {
		for part := range slices.Chunk(task.Enclosed.Text, protocol.ManifestPart) {
			c.session.conn.Send(&protocol.Manifest{Text: string(part)})
		}
	}
	task.Kernel, task.Self, task.Clock = fsx.KernelID(), env.Self, time.Now().UnixNano()
	c.sendTask(task)
	result := c.await(ctx, task, reports)
	if returnsLines(task) && result.Err == nil {
		if result.Lines = &made.lines; result.Private { // the far machine's groups mean nothing here
			made.lines.ShowOnlyTo(meta.Audience{}.Reading(meta.Meta{}))
		}
	}
	return result
}

func returnsLines(task *protocol.Task) bool {
	return task.Op == request.Hash && task.Write.Manifest == ""
}

type madeManifest struct {
	lines manifest.Sorted
	held  int
}

func (made *madeManifest) take(m protocol.Message) error {
	part, isPart := m.(*protocol.Manifest)
	if !isPart {
		return protocol.Unexpected(m)
	}
	if made.held += len(part.Text); made.held > protocol.MaxHeld {
		return wire.Malformed("its manifest is too long")
	}
	return part.AddTo(&made.lines)
}

// takeEnclosed gives a task the text that has come ahead of it. The time of that is moved back if this
// machine's clock is behind the client's, or a file that has changed since would pass for a damaged one.
func takeEnclosed(task *protocol.Task, text []byte) {
	if enclosed := task.Enclosed; enclosed != nil {
		mtime := &enclosed.Stat.Mtime
		moved := time.Unix(mtime.Sec, mtime.Nsec).Add(min(time.Since(time.Unix(0, task.Clock)), 0))
		enclosed.Text, *mtime = text, meta.Time{Sec: moved.Unix(), Nsec: int64(moved.Nanosecond())}
	}
}

// doAlone is the server's part.
func (s *server) doAlone(ctx context.Context, task *protocol.Task, env op.Env) (result protocol.Result) {
	if env.Enclosed = task.Enclosed; task.Kernel != 0 && task.Kernel == fsx.KernelID() {
		env.Self = task.Self
	}
	result.Result, result.Err = op.Do(ctx, task.Request, env)
	if returnsLines(task) && result.Err == nil {
		result.Private = result.Lines.Readers() != meta.Audience{}
		result.Err = s.conn.SendLines(result.Lines)
	}
	return result
}
