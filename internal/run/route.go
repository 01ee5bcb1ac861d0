package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ringsync/internal/core/job"
	"ringsync/internal/core/preflight"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/text"
	"ringsync/internal/op"
	"ringsync/internal/remote"
	"ringsync/internal/remote/owners"
	"ringsync/internal/request"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// route is the part of a request that has one destination, and the way to it.
type route struct {
	req request.Request
	env op.Env
	// client is nil if both ends are on this machine. Otherwise the request's Mounts are the far machine's, and these are this one's.
	client         *remote.Client
	mounts         []request.Path
	manifest       string // of a far tree, if the file is on this machine
	sent, received int64  // as far as results have counted
}

// planRoutes makes every refusal that needs no login and no look at a tree.
func planRoutes(req request.Request, hooks *Hooks) (routes []*route, err error) {
	if err := cmp.Or(req.Check(), checkOperands(&req), checkApart(&req)); err != nil {
		return nil, err
	}
	env := op.Env{Finding: hooks.Finding, Line: hooks.Line, Manifest: hooks.Manifest, Self: hooks.Self}
	env.Sink, env.OpenEngine, env.Trace = hooks.Sink, hooks.OpenEngine, hooks.Trace
	if req.Op == request.Snapshot && req.Select.List != nil && !req.Select.List.Recursive {
		req.Select.List = request.WithWholeDirectories(req.Select.List)
	}
	if env.Trees, err = job.Select(&req.Select, ""); err != nil {
		return nil, err
	}
	if req.Into && !req.Source().IsFar() {
		if env.Select.Tops, err = operand.Gather(req.SourcePaths(), false); err != nil {
			return nil, err
		}
		env.Select.Tops.MayGo = req.Op == request.Move || req.Op == request.Watch
	}
	if hooks.Entered != nil {
		env.Select.Opened = func(*walk.Dir) { hooks.Entered() }
	}
	for i := range max(len(req.Dests), 1) {
		r := &route{req: forDest(req, i), env: env}
		if err := r.plan(hooks); err != nil {
			return nil, err
		}
		routes = append(routes, r)
	}
	return routes, nil
}

// checkOperands refuses the arrangements of machines that no route serves.
func checkOperands(req *request.Request) error {
	source := req.Source()
	switch {
	case req.Op.HasSource() != (len(req.Sources) > 0), len(req.Sources) > 1 && !req.Into && !req.Policy.IsRsync(), req.Op.HasDest() != (len(req.Dests) > 0), len(req.Dests) > 1 && req.Op != request.Sync:
		return errors.New("the operation has too many operands, or too few")
	case req.Move.AfterSync && !req.Policy.IsRsync(), req.Policy.IsRsync() && (req.Op != request.Sync || len(req.Dests) > 1):
		return errors.New("only a sync to one destination has rsync's dialect, and only that removes its sources")
	case req.Login.Sudo && !source.IsFar() && !slices.ContainsFunc(req.Dests, request.Location.IsFar):
		return errors.New("--sudo is for an operand on another machine; to be root on this one, run sudo ringsync")
	case slices.ContainsFunc(req.Sources, func(other request.Location) bool { return other.Host != source.Host }):
		return errors.New("the sources are not all on one machine, or its name is spelled in two ways; give each machine a run of its own")
	}
	for _, source := range req.Sources {
		path := strings.TrimRight(string(source.Path), "/")
		isHome := strings.HasPrefix(path, "~") && !strings.Contains(path, "/")
		if req.Into && source.IsFar() && (path == "" || isHome || operand.LastName(path) == "") { // or that machine would choose the name
			return fmt.Errorf("source %s does not end in a name for its copy to have; spell its path out", text.Quote(source.String()))
		}
	}
	return nil
}

// plan fills in what depends on where the two ends are.
func (r *route) plan(hooks *Hooks) (err error) {
	req, write := &r.req, &r.req.Write
	for _, output := range hooks.Outputs {
		kept, err := placeOutput(req, output)
		if err != nil {
			return fmt.Errorf("%s: %w", text.Quote(output), err)
		}
		write.Keep = slices.Concat(write.Keep, kept)
		if req.Dest().IsFar() { // which may turn out to be this machine
			for _, step := range operand.Steps(output) {
				write.Outputs = append(write.Outputs, request.Path(step))
			}
		}
	}
	write.MustProve = req.Op == request.Sync && req.Policy.Compare.ReadBack && !req.Policy.IsRsync()
	isFar := req.Source().IsFar() || req.Dest().IsFar()
	// A watch hears of the rename at once, so it is cheap to follow even between local paths.
	if !req.Copy.NoRenames && (isFar || req.Op == request.Watch && req.Policy.Delete.When.IsAfter()) {
		req.Policy.FindRenames = plan.ConfirmedRenames
	}
	switch {
	case write.Chown == "":
	case req.Dest().IsFar(): // its machine knows the names
		_, _, err = owners.Split(write.Chown)
	default:
		err = owners.Resolve(write.Chown, &req.Policy.Override)
	}
	if err == nil && isFar {
		err = r.planFar(hooks)
	}
	if err == nil && req.Op == request.Snapshot {
		err = identifyAll(req)
	}
	return err
}

// identifyAll puts each source on a line of its own, and ends the last too if they land under their own names.
func identifyAll(req *request.Request) error {
	if !req.Into {
		return identify(req.Source(), &req.Snapshot)
	}
	var lines strings.Builder
	for _, source := range req.Sources {
		var own request.Snapshotting
		if err := identify(source, &own); err != nil {
			return err
		}
		lines.WriteString(own.Of + "\n")
	}
	req.Snapshot.Of, req.Snapshot.OfAnyUser = lines.String(), ""
	return nil
}

// identify names a source with its machine, since every machine has a /home, and with its user, since each has a home.
func identify(source request.Location, names *request.Snapshotting) error {
	path, host := string(source.Path), source.Host
	if source.IsFar() {
		path = filepath.Clean(strings.TrimPrefix(path, "~/"))
	} else {
		if _, _, err := operand.Source(path); errors.Is(err, fs.ErrNotExist) { // the run reports any other
			return err
		}
		var hostErr, pathErr error
		host.Name, hostErr = os.Hostname()
		if path, pathErr = operand.Real(path); pathErr != nil || hostErr != nil {
			return cmp.Or(pathErr, hostErr)
		}
	}
	names.OfAnyUser = text.Quote(host.Name + ":" + path)
	if names.Of = names.OfAnyUser; host.User != "" {
		names.Of = text.Quote(host.User + "@" + host.Name + ":" + path)
	}
	return nil
}

// do has one operation done where the destination is.
func (r *route) do(ctx context.Context, req request.Request, env op.Env) (op.Result, error) {
	if r.client == nil {
		return op.Do(ctx, req, env)
	}
	if err := preflight.RequireMounts(r.mounts); err != nil {
		return op.Result{}, err
	}
	return r.persist(ctx, req, env)
}

// farSync returns nil if both ends are on this machine.
func (r *route) farSync() job.Runner {
	if r.client == nil {
		return nil
	}
	return func(ctx context.Context, req request.Request, env job.Env) (job.Result, error) {
		req.Op = request.Sync
		result, err := r.do(ctx, req, op.Env{Env: env})
		return result.Result, err
	}
}
