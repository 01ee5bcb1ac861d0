package receive

import (
	"cmp"
	"context"
	"errors"

	"ringsync/internal/core/job"
	"ringsync/internal/core/preflight"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/op/transfer"
	"ringsync/internal/remote/owners"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// Transfer runs a request whose operands are rsync's. env.Far must describe the source.
// check may refuse the run, once the destination's directory is known.
func (s *Source) Transfer(ctx context.Context, r request.Request, env job.Env, check func(r *request.Request, dest string) error) (job.Result, error) {
	found := s.offer.Found
	if found == nil || s.offer.File != "" || !s.opts.Expected.Allows(found) {
		return job.Result{}, wire.Malformed("it offered what the operands do not name")
	}
	if r.Select.Rsync.ListOnly {
		return transfer.List(ctx, s, found, env.Sink)
	}
	if err := owners.ResolveMaps(&r); errors.Is(err, owners.ErrUnknown) {
		return job.Result{}, problem.Because(problem.UnknownOwner, err)
	} else if err != nil {
		return job.Result{}, err
	}
	return transfer.Receive(ctx, r, env, transfer.Side{Found: found, Open: func(r *request.Request, env *job.Env, inLone bool) error {
		return cmp.Or(check(r, env.Pair.DstDir), s.open(r, env, inLone))
	}})
}

// open comes before the first walk, which is when the goroutine that checks messages begins to read what it sets.
func (s *Source) open(r *request.Request, env *job.Env, inLone bool) (err error) {
	o, lone := s.offer, s.offer.Found.Lone
	reached, err := s.findLaterTrees(env.Pair)
	if err != nil {
		return err
	}
	env.Pair.SrcDir, env.Select = cmp.Or(o.Here, o.Dir), s.opts.Expected.Walk(o.Found, func(root string) string { return reached[root] })
	switch {
	case env.Pair.IsFile() && lone.Type == meta.Symlink && r.Source().IsFar():
		return problem.At(problem.SymlinkAsDest, string(r.Dest().Path))
	case env.Pair.IsFile():
		o.File = lone.Name
	case inLone:
		s.inLone, env.Select = true, walk.Options{List: &walk.List{}}
		s.opts.Select = env.Select
		if lone.Tree == 0 {
			o.Root.Stat, err = s.Look(lone.Name)
		}
	}
	return err
}

// findLaterTrees returns, by their roots, the paths of those that can be read here too, and so get the
// checks of a local source. It refuses any other that its marks show to overlap the destination.
func (s *Source) findLaterTrees(pair operand.Pair) (reached map[string]string, err error) {
	o := s.offer
	if len(o.Later) == 0 {
		return nil, nil
	}
	dest, err := operand.Locate(pair.DstDir)
	if err != nil {
		return nil, problem.Entry("open destination", pair.DstDir, errors.Unwrap(err))
	}
	defer dest.Close()
	reached = map[string]string{}
	for i, where := range o.Later {
		tree := o.Found.Trees[i+1]
		if path := o.Path(tree.Root); o.Here == o.Absolute && operand.MarkOf(path+"/.").ID == where.Lineage[0].ID {
			reached[tree.Root] = path
			continue
		}
		far := preflight.FarSource{Spelled: s.Spell(i+1, "."), Lineage: where.Lineage}
		if o.SameKernel {
			far.Spot = where.Spot
		}
		if err := far.CheckApart(pair, dest.Real, s.opts.Expected.Walk(&transfer.Found{Trees: []transfer.Tree{tree}}, nil)); err != nil {
			return nil, err
		}
	}
	return reached, nil
}
