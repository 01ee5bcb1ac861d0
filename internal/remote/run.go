package remote

import (
	"cmp"
	"context"
	"io/fs"
	"path/filepath"

	"ringsync/internal/core/job"
	"ringsync/internal/core/preflight"
	"ringsync/internal/front/wording"
	"ringsync/internal/model/problem"
	"ringsync/internal/op/compare"
	"ringsync/internal/op/snapshot"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/receive"
	"ringsync/internal/remote/wire"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// receiving is the receiver's part in a task, at whichever end that is.
type receiving struct {
	task   *protocol.Task
	env    Env
	source *receive.Source
	jail   *Jail // nil if there is none
}

func (r *receiving) run(ctx context.Context) (result protocol.Result) {
	offer, err := r.source.AwaitOffer()
	if err != nil {
		return protocol.Result{Err: err}
	}
	if r.env.OnlyFile != "" && offer.File != r.env.OnlyFile {
		return protocol.Result{Err: ErrOtherSource}
	}
	spec, env := r.task.Spec, r.env.Job
	if result.Err = r.locate(&spec, &env, offer); result.Err != nil {
		return result
	}
	if r.task.Verify {
		result.Checked, result.Err = r.verify(ctx, spec.Paths, env)
		result.Began = result.Err == nil
		return result
	}

	env.Far = &job.Far{Source: r.source, Name: offer.Name, KeepOut: r.source.KeepOut, MayDelete: r.source.MayDelete}
	if !r.task.Pull {
		env.Far.DestHost = r.task.Host
	}
	env.Spare = nil
	if !r.task.DeleteExcluded {
		env.Spare = env.Select.Filter
	}
	if r.task.IsSnapshot() {
		ran, report, err := snapshot.Run(ctx, spec, env, r.task.Snapshot)
		return protocol.Result{Began: ran.Engine != "", Err: err, Synced: ran.Summary, Snapshot: report}
	}
	ran, err := job.Run(ctx, spec, env)
	return protocol.Result{Began: ran.Engine != "", Err: err, Synced: ran.Summary}
}

// locate fills in the two trees. If this machine can open the source too, the
// run gets all the checks of a local one against writing to it.
func (r *receiving) locate(spec *job.Spec, env *job.Env, offer *receive.Offer) error {
	pair := operand.Pair{SrcDir: offer.Dir, SrcName: offer.File}
	if offer.Here != "" {
		pair.SrcDir, spec.Paths.SourceSpelled = offer.Here, r.source.Spell(0, ".")
	} else {
		spec.Paths.Far = &preflight.FarSource{Spelled: r.source.Spell(0, "."), Lineage: offer.Lineage, Has: func(path string) bool {
			_, err := r.source.Look(path)
			return err == nil
		}}
		if offer.SameKernel {
			spec.Paths.Far.Spot = offer.Spot
		}
	}
	if err := r.jail.check(r.task.Dest); err != nil {
		return err
	}
	pair, err := pair.Into(r.task.Source, r.task.Dest) // the copy of one file is named by the user, never by the sender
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
	if err := job.SetPair(spec, env, pair); err != nil {
		return err
	}
	return r.jail.confine(&spec.Paths)
}

func (r *receiving) verify(ctx context.Context, paths preflight.Paths, env job.Env) (compare.Summary, error) {
	pair := paths.Pair
	root, err := fsx.OpenRoot(pair.DstDir)
	if err != nil {
		return compare.Summary{}, &fs.PathError{Op: "open destination", Path: pair.DstDir, Err: err}
	}
	defer fsx.Close(root)
	if err := cmp.Or(r.jail.checkOpen(root, pair.DstDir), r.checkApart(paths, env)); err != nil {
		return compare.Summary{}, err
	}
	opts := compare.Options{Select: env.Select, Strict: r.task.Strict, Direct: r.task.FromDevice, Jobs: r.task.Spec.Copying.Jobs}
	opts.Warn = func(message string) { env.Sink.Warn(&problem.Problem{Sentence: message}) }
	if meter := env.Sink.Meter; meter != nil {
		opts.Progress = meter.Add
	}
	return compare.WithSource(ctx, r.source, pair, root, opts, func(f compare.Finding) {
		f.Err = wording.Error(f.Err)
		r.env.Finding(f)
	})
}

// checkApart refuses to compare a tree with itself.
func (r *receiving) checkApart(paths preflight.Paths, env job.Env) error {
	pair := paths.Pair
	realDest, err := operand.Real(pair.DstDir)
	switch {
	case err != nil:
		return err
	case paths.Far == nil:
		r.source.KeepOut([]string{filepath.Join(realDest, pair.DstName)})
		return compare.CheckApart(pair, paths.SourceSpelled, env.Select)
	}
	return paths.Far.CheckApart(pair, realDest, env.Select)
}
