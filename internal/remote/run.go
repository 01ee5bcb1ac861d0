package remote

import (
	"cmp"
	"context"
	"errors"

	"ringsync/engine"
	"ringsync/internal/core/job"
	"ringsync/internal/core/preflight"
	"ringsync/internal/model/problem"
	"ringsync/internal/op"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/receive"
	"ringsync/internal/remote/send"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// ErrOtherSource is the refusal for a selection's OnlyFile.
var ErrOtherSource = errors.New("the source is a directory or a symlink")

// senderOptions is the sender's part in a task, at whichever end that is.
func senderOptions(task *protocol.Task, selection walk.Options) (opts send.Options, err error) {
	opts = send.Options{
		Select: selection, Walked: selection, Jobs: task.Copy.Jobs,
		NumericIDs: task.Write.NumericIDs, Sums: task.Op == request.Verify, FromDevice: task.Copy.Direct, Hash: task.Hash,
	}
	opts.Dir, opts.File, err = operand.Source(string(task.Source().Path))
	opts.Spelled = opts.Dir
	return opts, err
}

// receiving is the receiver's part in a task, at whichever end that is.
type receiving struct {
	task   *protocol.Task
	env    op.Env
	source *receive.Source
	jail   *Jail // nil if there is none
}

func (r *receiving) run(ctx context.Context) (result protocol.Result) {
	offer, err := r.source.AwaitOffer()
	if err != nil {
		return protocol.Result{Err: err}
	}
	if only := r.task.Select.OnlyFile; only != "" && offer.File != only {
		return protocol.Result{Err: ErrOtherSource}
	}
	req, env := r.task.Request, r.env
	req.Copy.Engine, req.Copy.Tuning = "", engine.Options{NoReflink: req.Copy.Tuning.NoReflink} // no engine moves these bytes
	env.Far = &job.Far{Source: r.source, Name: offer.Name, DestHost: req.Dest().Host.Spelled, KeepOut: r.source.KeepOut, MayDelete: r.source.MayDelete}
	if result.Err = r.locate(&req, &env.Env, offer); result.Err == nil {
		result.Result, result.Err = op.Do(ctx, req, env)
	}
	return result
}

// locate fills in the two trees. If this machine can open the source too, the
// run gets all the checks of a local one against writing to it.
func (r *receiving) locate(req *request.Request, env *job.Env, offer *receive.Offer) error {
	pair := operand.Pair{SrcDir: cmp.Or(offer.Here, offer.Dir), SrcName: offer.File}
	if offer.Here == "" {
		env.Far.Marks = &preflight.FarSource{Spelled: r.source.Spell(0, "."), Lineage: offer.Lineage, Has: func(path string) bool {
			_, err := r.source.Look(path)
			return err == nil
		}}
		if offer.SameKernel {
			env.Far.Marks.Spot = offer.Spot
		}
	}
	pair, err := pair.Into(string(req.Source().Path), string(req.Dest().Path)) // the copy of one file is named by the user, never by the sender
	if err != nil {
		return err
	}
	if pair.IsFile() && !protocol.IsName(pair.DstName) {
		return wire.Malformed("it offered a file for what can only be a directory")
	}
	if want := r.task.SameDest; want != (operand.Identity{}) {
		found := operand.Identify(fsx.Path(pair.DstDir))
		found.ID.Dev = want.ID.Dev
		if found != want { // the number of a device may change when its machine restarts
			return problem.At(problem.DestReplaced, pair.DstDir)
		}
	}
	if err := job.SetPair(req, env, pair); err != nil {
		return err
	}
	return r.jail.checkFromDest(req, pair.DstDir)
}
