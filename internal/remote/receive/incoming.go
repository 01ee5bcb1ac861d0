package receive

import (
	"bytes"
	"context"
	"hash"

	"ringsync/internal/content/digest"
	"ringsync/internal/content/patch"
	"ringsync/internal/core/source"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/remote/protocol"
)

// incoming is a file whose content is arriving.
type incoming struct {
	writer patch.Writer
	digest *digest.Stream
	// With a basis, a proof stands in for the digest.
	basis  patch.Basis
	prover hash.Hash
}

// receive acts on one arrival, and reports whether it ends the request.
func (r *reader) receive(a arrival) (ended bool) {
	asked, result := a.pending, &a.pending.req.Result
	if reply, isReply := a.message.(*protocol.Reply); isReply || a.message == nil {
		r.finish(asked, reply)
		return true
	}
	if result.TargetErr != nil {
		return false
	}
	err := r.ctx.Err()
	if err == nil {
		err = r.apply(asked, a.message)
	}
	result.TargetErr = err
	if err != nil {
		r.pass.source.conn.Send(&protocol.Abort{Request: asked.number})
	}
	return false
}

func (r *reader) apply(asked *pending, m protocol.Message) error {
	switch m := m.(type) {
	case *protocol.Begin:
		return r.begin(asked, m)
	case *protocol.Content:
		asked.req.Result.Data += int64(len(m.Data))
		return r.write(asked.file, m.Data, m.Offset)
	case *protocol.Reuse:
		return r.reuse(asked, m)
	case *protocol.AskSums:
		r.sendSums(asked, m)
	}
	return nil
}

func (r *reader) begin(asked *pending, m *protocol.Begin) error {
	target := asked.req.Target
	if asked.file != nil {
		asked.file.writer.Restart()
	} else if err := r.create(asked); err != nil {
		return err
	}
	asked.file.digest.Reset()
	asked.req.Result.Data, asked.req.Result.Reused = 0, 0
	if asked.item.Basis != nil {
		asked.file.prover = protocol.NewProver()
	}
	return source.Reserve(target, m.Size, m.Data)
}

func (r *reader) create(asked *pending) error {
	target := asked.req.Target
	if last := len(r.spare) - 1; last >= 0 {
		asked.file, r.spare = r.spare[last], r.spare[:last]
	} else {
		asked.file = &incoming{digest: digest.NewStream(digest.XXH128)}
	}
	if asked.item.Basis != nil { // first, since a clone would pass for a partial file
		asked.file.basis = target.OpenBasis()
	}
	fd, _, err := target.Create()
	if err != nil {
		return err
	}
	if target.MayClone() {
		target.Clone()
	}
	if asked.file.writer.Start(fd, target.Holds()); target.WillBeFlushed() {
		asked.file.writer.WriteBehind()
	}
	return nil
}

func (r *reader) write(file *incoming, data []byte, offset int64) error {
	if file.prover != nil {
		_, _ = file.prover.Write(data)
	} else {
		_, _ = file.digest.Write(data)
	}
	if r.onCopy != nil {
		r.onCopy(len(data))
	}
	_, err := file.writer.WriteAt(data, offset)
	return err
}

// finish takes the reply, which is nil if none will come.
func (r *reader) finish(asked *pending, reply *protocol.Reply) {
	req, result := asked.req, &asked.req.Result
	defer r.free(asked)
	switch {
	case reply == nil:
		result.Err = context.Canceled
	case result.TargetErr != nil: // the reply is likely to say only that it was aborted
	case reply.Err != nil:
		result.Err = reply.Err
	case !asked.item.Open:
		result.Err = learned(req, &reply.Inode)
	case !asked.item.Content:
		req.Inode, result.Size = reply.Inode, reply.Size
		_, _, result.TargetErr = req.Target.Create()
	case asked.file.matches(reply):
		req.Inode, result.Size, result.Grew = reply.Inode, reply.Size, reply.Grew
		result.TargetErr = asked.file.writer.Finish(reply.Size)
	case asked.item.Basis != nil: // which may have changed, or two of its sums collided
		req.NoBasis, result.Err = true, source.ErrAgain
	default:
		result.Err = problem.Garbled
	}
}

func (file *incoming) matches(reply *protocol.Reply) bool {
	if file.prover != nil {
		return bytes.Equal(file.prover.Sum(nil), reply.Proof[:])
	}
	sum := file.digest.Sum()
	return reply.Digest == protocol.Digest(sum[:])
}

func (r *reader) free(asked *pending) {
	if asked.item.Basis != nil {
		r.sumsOut -= len(asked.item.Basis.Sums)
	}
	if file := asked.file; file != nil {
		file.basis.Close()
		file.prover, r.spare = nil, append(r.spare, file)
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
