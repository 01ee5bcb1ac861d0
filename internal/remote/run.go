package remote

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"ringsync/engine"
	"ringsync/internal/core/job"
	"ringsync/internal/core/preflight"
	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/op"
	"ringsync/internal/op/move"
	"ringsync/internal/op/transfer"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/receive"
	"ringsync/internal/remote/send"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// prepareSender is the sender's part in a task, at whichever end that is. Its caller has filled in what differs between those.
func prepareSender(ctx context.Context, task *protocol.Task, opts send.Options, sink event.Sink, jail *pinned) (_ *send.Sender, err error) {
	opts.Jobs, opts.NumericIDs, opts.Hash = task.Copy.Jobs, task.Write.NumericIDs, task.Hash
	opts.Sums, opts.FromDevice, opts.Atimes = task.Op == request.Verify, task.Op == request.Verify, task.Policy.Atimes
	if task.Op == request.Verify {
		opts.Omit, task.Retry.Matched = task.Retry.Matched, "" // the receiver has no use for it
	}
	if task.Policy.IsRsync() {
		err = gather(ctx, &task.Request, &opts, sink, jail)
	} else if tops := opts.Select.Tops; tops != nil {
		opts.Spelled = tops.Spelled[0]
		opts.Select.Tops, err = jail.pinTops(tops)
		if opts.Walked.Tops = opts.Select.Tops; err == nil {
			opts.Dir = opts.Select.Tops.Dirs[0]
		}
	} else if opts.Spelled, opts.File, err = locateSource(&task.Request); err == nil {
		opts.Dir, err = jail.Pin(opts.Spelled)
	}
	if err == nil && task.Op == request.Verify {
		err = job.CheckTops(task.Request, opts.Select)
	} else if err == nil && !task.Policy.IsRsync() {
		var selection walk.Options
		if selection, err = (operand.Pair{SrcName: opts.File}).Narrow(opts.Select); err == nil {
			opts.Standing, err = job.StandingOf(opts.Dir, &task.Request, selection, nil)
		}
	}
	if err == nil && task.Op == request.Move {
		opts.Remover, err = move.OpenSource(&task.Request, operand.Pair{SrcDir: opts.Dir, SrcName: opts.File, Tops: opts.Select.Tops})
	}
	if err != nil {
		return nil, err
	}
	sender, err := send.Open(opts)
	if err != nil && opts.Remover != nil {
		opts.Remover.Close()
	}
	return sender, err
}

// locateSource lets a later try of a move offer a lone file that has gone. The destination knows whether it has arrived.
func locateSource(req *request.Request) (dir, file string, err error) {
	path := string(req.Source().Path)
	if dir, file, err = operand.Source(path); req.Op == request.Move && req.Retry.Began > 0 && errors.Is(err, fs.ErrNotExist) {
		if dir, file := operand.Split(path); operand.IsDirectory(dir) {
			return dir, file, nil
		}
	}
	return dir, file, err
}

func gather(ctx context.Context, req *request.Request, opts *send.Options, sink event.Sink, pins *pinned) error {
	var jail transfer.Jail
	if pins != nil {
		jail = pins
	}
	sources, err := transfer.Gather(req, sink, jail)
	if err != nil {
		return err
	}
	if opts.Operands, opts.Spelled = sources, sources.Options().Root; len(sources.Trees) > 0 {
		opts.Spelled = sources.Trees[0].Root
	}
	if reading := sources.Options(); req.Move.AfterSync {
		opts.Remover = move.SourceOfTrees(req, reading.Select.Roots(reading.Root))
	}
	if err := sources.FindLone(ctx); err != nil {
		return err
	}
	return sources.FindEmptyDirs(ctx)
}

// receiverOptions is what either end tells its receiver.
func receiverOptions(task *protocol.Task, selection walk.Options, confined bool) (opts receive.Options, err error) {
	opts = receive.Options{Select: selection, NumericIDs: task.Write.NumericIDs, Confined: confined}
	if task.Into {
		opts.Several = task.Sources
	}
	if task.Policy.IsRsync() { // which names no host in its messages
		opts.Expected, err = transfer.Expect(&task.Request, confined)
	} else if task.Source().IsFar() {
		opts.Host, opts.Paths = task.Source().Host.Spelled, slices.Collect(task.Select.List.Paths())
	}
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
	req, env := r.task.Request, r.env
	req.Copy.Engine, req.Copy.Tuning = "", engine.Options{NoReflink: req.Copy.Tuning.NoReflink} // no engine moves these bytes
	env.Far = &job.Far{Source: r.source, Standing: offer.Standing, Name: offer.Name, DestHost: req.Dest().Host.Spelled, KeepOut: r.source.KeepOut, MayDelete: r.source.MayDelete}
	env.Far.Provenance, env.Far.Ahead, env.Far.Obey, env.Far.LostMount = offer.Provenance, offer.Ahead, r.source.Obey, r.source.LostMount
	if env.Far.Root = offer.Signature; offer.Several != nil {
		env.Far.Several = offer.Several.Signatures
	}
	if offer.Here == "" {
		env.Far.Marks = &preflight.FarSource{Spelled: r.source.Spell(0, "."), Lineage: offer.Lineage, Has: func(path string) bool {
			_, err := r.source.Look(path)
			return err == nil
		}}
		if offer.SameKernel {
			env.Far.Marks.Spot = offer.Spot
		}
	}
	if r.source.DescribeTops(&env.Env); req.Policy.IsRsync() {
		result.Result.Result, result.Err = r.source.Transfer(ctx, req, env.Env, r.jail.checkFromDest)
	} else if result.Err = r.locate(&req, &env.Env, offer); result.Err == nil {
		result.Result, result.Err = op.Do(ctx, req, env)
	}
	return result
}

// locate fills in the two trees. If this machine can open the source too, the
// run gets all the checks of a local one against writing to it.
func (r *receiving) locate(req *request.Request, env *job.Env, offer *receive.Offer) error {
	pair := operand.Pair{SrcDir: cmp.Or(offer.Here, offer.Dir), SrcName: offer.File, Tops: env.Select.Tops}
	pair, err := pair.Into(string(req.Source().Path), string(req.Dest().Path)) // the copy of one file is named by the user, never by the sender
	if err != nil {
		return err
	}
	if pair.IsFile() && !protocol.IsName(pair.DstName) {
		return wire.Malformed("it offered a file for what can only be a directory")
	}
	if want := r.task.SameDest; want.Inode != 0 && !want.Matches(operand.SignatureOf(fsx.Path(pair.DstDir))) {
		return problem.At(problem.DestReplaced, pair.DstDir)
	}
	if isClient := !req.Source().IsFar(); isClient && offer.SameKernel || r.task.Kernel != 0 && r.task.Kernel == fsx.KernelID() {
		keepOutputs(&req.Write, pair.DstDir)
	}
	if err := job.SetPair(req, env, pair); err != nil {
		return err
	}
	return r.jail.checkFromDest(req, pair.DstDir)
}

// keepOutputs spares the files that the client is writing, where they lie in the destination.
func keepOutputs(write *request.Writing, dest string) {
	realDest, err := operand.Real(dest)
	for _, output := range write.Outputs {
		if path, inside := fsx.Within(realDest, string(output)); err == nil && inside && path != "." && filepath.IsLocal(path) {
			write.Keep = append(write.Keep, request.Path(path))
		}
	}
}
