package receive

import (
	"cmp"
	"context"

	"ringsync/internal/digest"
	"ringsync/internal/fsx"
	"ringsync/internal/plan"
	"ringsync/internal/problem"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/source"
)

// incoming is a file whose content is arriving.
type incoming struct {
	fd      int
	written *digest.Stream // nil until the target is made
}

// receive acts on one arrival, and reports whether it ends the request.
func (r *reader) receive(a arrival) (ended bool) {
	req, file := a.request.req, &a.request.file
	result := &req.Result
	if reply, isReply := a.message.(*protocol.Reply); isReply || a.message == nil {
		r.finish(a.request, reply)
		return true
	}
	if result.TargetErr != nil {
		return false
	}
	switch m := a.message.(type) {
	case *protocol.Begin:
		result.TargetErr = cmp.Or(r.ctx.Err(), r.begin(file, req.Target, m))
	case *protocol.Content:
		_, _ = file.written.Write(m.Data)
		if _, result.TargetErr = fsx.File(file.fd).WriteAt(m.Data, m.Offset); r.onMove != nil {
			r.onMove(len(m.Data))
		}
	}
	if result.TargetErr = cmp.Or(result.TargetErr, r.ctx.Err()); result.TargetErr != nil {
		r.pass.source.conn.Send(&protocol.Abort{Request: a.request.number})
	}
	return false
}

func (r *reader) begin(file *incoming, target source.Target, m *protocol.Begin) (err error) {
	if file.written != nil {
		err = target.SetSize(0)
	} else if file.fd, _, err = target.Create(); err == nil {
		file.written = r.newHash()
	}
	if err != nil {
		return err
	}
	file.written.Reset()
	return source.Prepare(target, m.Size, m.Data)
}

func (r *reader) newHash() *digest.Stream {
	last := len(r.spare) - 1
	if last < 0 {
		return digest.NewStream()
	}
	defer func() { r.spare = r.spare[:last] }()
	return r.spare[last]
}

// finish takes the reply, which is nil if none will come.
func (r *reader) finish(asked *request, reply *protocol.Reply) {
	req, result := asked.req, &asked.req.Result
	var written plan.Hash
	if hash := asked.file.written; hash != nil {
		written, r.spare = hash.Sum(), append(r.spare, hash)
	}
	switch {
	case reply == nil:
		result.Err = context.Canceled
	case result.TargetErr != nil: // the reply is likely to say only that it was aborted
	case reply.Err != nil:
		result.Err = reply.Err
	case !asked.item.Open:
		result.Err = learned(req, &reply.Inode)
	case asked.item.Content && reply.Digest != protocol.Digest(written[:]):
		result.Err = problem.Garbled
	default:
		req.Inode, result.Size, result.Grew = reply.Inode, reply.Size, reply.Grew
		if !asked.item.Content {
			_, _, result.TargetErr = req.Target.Create()
		}
	}
}

// learned takes facts only if they are of the entry that the request describes.
func learned(req *source.Request, now *plan.Inode) error {
	before := &req.Inode.Stat
	if !req.Refresh && (before.Type() != now.Stat.Type() || req.Want&plan.Sum != 0 && !before.Steady(&now.Stat)) {
		return problem.Changing
	}
	takeFacts(req, now)
	return nil
}
