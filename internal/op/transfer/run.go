package transfer

import (
	"context"
	"os"
	"path"

	"ringsync/internal/core/job"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/op/move"
	"ringsync/internal/request"
	"ringsync/internal/tree/filter"
	"ringsync/internal/tree/operand"
)

// A Side is the sources, on this machine or on another, as Receive uses them.
type Side struct {
	Found *Found
	// Open fills in the source's part of a job: the pair's SrcDir, the selection, and the root that the destination takes after.
	// With inLone, that is the lone directory. The pair has its other fields already.
	Open func(r *request.Request, env *job.Env, inLone bool) error
}

// Run is for sources and a destination that are all on this machine.
func Run(ctx context.Context, r request.Request, env job.Env) (job.Result, error) {
	s, err := Gather(&r, env.Sink, nil)
	if err != nil {
		return job.Result{}, err
	}
	if s.opened = env.Select.Opened; r.Select.Rsync.ListOnly {
		local, err := source.Open(s.Options())
		if err != nil {
			return job.Result{}, err
		}
		defer local.Close()
		return List(ctx, local, &s.Found, env.Sink)
	}
	if !operand.IsDirectory(string(r.Dest().Path)) {
		if err := s.FindLone(ctx); err != nil {
			return job.Result{}, err
		}
	}
	counting, stopCounting := context.WithCancel(ctx)
	defer stopCounting()
	return Receive(ctx, r, env, Side{Found: &s.Found, Open: func(r *request.Request, env *job.Env, inLone bool) (err error) {
		if inLone {
			err = s.EnterLone()
		} else {
			err = s.FindEmptyDirs(ctx)
		}
		opts := s.Options()
		env.Pair.SrcDir, env.Select, r.Write.Root.From = opts.Root, opts.Select, request.Path(opts.Top)
		if env.Sink.Meter != nil {
			go job.CountAhead(counting, env.Sink.Meter, opts.Root, opts.Select)
		}
		return err
	}})
}

// Receive settles what the destination means, and syncs.
func Receive(ctx context.Context, r request.Request, env job.Env, from Side) (result job.Result, err error) {
	rules, err := compileRules(&r, env.Within != "")
	if err != nil {
		return result, err
	}
	there, err := lookAtDest(string(r.Dest().Path))
	if err != nil {
		return result, err
	}
	p, err := place(&r, from.Found, there)
	if err != nil {
		return result, err
	}
	start := from.Found.start()
	start.Dest, start.Renamed, start.Missing = p.dir, p.renamed, p.missing
	env.Sink.Began(start)
	isPruned := r.Select.Rsync.PruneEmptyDirs && p.entersLone() && !rules.Receiving(r.Select.DeleteExcluded).Excludes(p.renamed, true)
	if p.nothingToDo || isPruned {
		return job.Result{Began: true, Summary: event.Summary{Failed: from.Found.Failed}}, nil
	}

	if err = complete(&r, &env, from.Found, p, rules); err == nil {
		err = from.Open(&r, &env, p.entersLone())
	}
	if err == nil {
		err = checkScratch(p.dir, string(r.Write.ScratchDir))
	}
	if err != nil {
		return result, err
	}
	var census event.Census
	if r.Policy.Explain {
		env.Sink.AlsoFound(census.Add)
	}
	if r.Move.AfterSync {
		result, err = move.RunAndRemove(ctx, r, env)
	} else {
		result, err = job.Run(ctx, r, env)
	}
	result.Summary.Found, result.Summary.Failed = census, result.Summary.Failed+from.Found.Failed
	return result, err
}

func (f *Found) start() event.Start {
	start := event.Start{AllAbsolute: f.AllAbsolute}
	for _, tree := range f.Trees {
		start.Roots = append(start.Roots, tree.Root)
	}
	return start
}

// complete fills in the destination's part of a job.
func complete(r *request.Request, env *job.Env, found *Found, p placement, rules *filter.Rules) (err error) {
	env.Trees = job.Trees{Pair: operand.Pair{DstDir: p.dir}}
	if p.newName != "" {
		env.Pair.SrcName, env.Pair.DstName, env.Pair.Renames = p.renamed, p.newName, true
	}
	r.Write.MakeParents = r.Write.MakeParents && p.missing > 0
	r.Write.Root = request.Root{IsForeign: !found.HasTop && !p.entersLone(), CountsAsOld: r.Write.MakeParents}

	policy := &r.Policy
	policy.Delete.AfterError = found.Unreachable
	policy.Skip.Devices = policy.Skip.Devices || policy.Privilege == plan.Renounced || policy.Privilege == plan.IfPrivileged && os.Geteuid() != 0
	if ofSource, ofDest := rules.ForXattrs(r.Select.DeleteExcluded); ofSource != nil {
		policy.XattrRules = plan.XattrRules{Source: ofSource, Dest: ofDest}
	}
	if policy.Delete.When != plan.NotAtAll {
		env.Spare, err = rules.ForDest(p.dir, r.Select.DeleteExcluded)
	}
	return err
}

// checkScratch gives a missing one a code of its own, since rsync has words and an exit code for that.
func checkScratch(dest, dir string) error {
	if dir == "" {
		return nil
	}
	spelled := dir
	if !path.IsAbs(dir) {
		spelled = dest + "/" + dir
	}
	place, err := operand.Locate(spelled)
	if err == nil {
		defer place.Close()
	}
	if err != nil || !place.Exists() {
		return problem.At(problem.NoScratch, dir)
	}
	return nil
}
