package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"ringsync/internal/core/source"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// Each of several destinations has a run of its own. They go on at once, and share only their reading of the source.

// forDest returns the request for one destination, with operands of its own.
func forDest(req request.Request, i int) request.Request {
	all := req.Dests
	req.Sources, req.Dests = slices.Clone(req.Sources), slices.Clone(all[i:min(i+1, len(all))])
	req.Mounts = slices.DeleteFunc(slices.Clone(req.Mounts), func(path request.Path) bool { // those that only another destination's machine has
		at, _ := request.Parse(string(path))
		isThere := func(operand request.Location) bool { return at.IsFar() && operand.Host.Name == at.Host.Name }
		return !isThere(req.Dest()) && !isThere(req.Source()) && slices.ContainsFunc(all, isThere)
	})
	if i > 0 && req.Write.Manifest != "" {
		shareManifest(&req.Write, all[0], all[i])
	}
	return req
}

// shareManifest is for a destination other than the first. It gets a manifest of its own if the first has its
// one inside it. Either way it can use the first's earlier manifest to notice a damaged source, if that is here.
func shareManifest(write *request.Writing, first, dest request.Location) {
	var earlier request.Path
	if _, err := os.Stat(string(write.Manifest)); err == nil && !first.IsFar() && !dest.IsFar() {
		earlier = write.Manifest
	}
	if inside, ok := pathInside(first, write.Manifest); ok {
		write.Manifest = request.Path(dest.Host.Spelled + fsx.Under(cmp.Or(string(dest.Path), "."), inside))
		if !dest.IsFar() && namesHost(write.Manifest) {
			write.Manifest = "./" + write.Manifest
		}
		write.RepeatsManifest, write.FirstManifest = true, earlier
	} else {
		write.Manifest, write.KeepsManifest = earlier, true
	}
}

// pathInside returns the path of a file below a destination. A far one's is judged by its spelling.
func pathInside(dest request.Location, file request.Path) (inside string, ok bool) {
	if dest.IsFar() {
		path, isThere := onHost(dest.Host, file)
		fromHome := func(path request.Path) string { return filepath.Clean(strings.TrimPrefix(string(path)+"/", "~/")) }
		inside, err := filepath.Rel(fromHome(cmp.Or(dest.Path, ".")), fromHome(path))
		return inside, isThere && err == nil && inside != "." && filepath.IsLocal(inside)
	}
	above, name := operand.Split(string(file))
	top, topErr := operand.Real(string(dest.Path))
	above, err := operand.Real(above)
	inside, ok = fsx.Within(top, filepath.Join(above, name))
	return inside, ok && inside != "." && topErr == nil && err == nil
}

// checkApart refuses runs that would write to one place. Over SSH, the lock sees to that.
func checkApart(req *request.Request) error {
	if len(req.Dests) < 2 {
		return nil
	}
	if startsAtTop(req.Write.BackupDir) {
		return errors.New("with --also, --backup-dir must be relative, so that each destination has its own")
	}
	type written struct {
		run            int
		spelled, where string
	}
	var places []written
	for run, dest := range req.Dests {
		paths := []string{string(dest.Path)}
		if backups := req.Write.BackupDir; backups != "" {
			paths = append(paths, fsx.Under(paths[0], string(backups)))
		}
		if req.Write.Manifest != "" && run == 0 {
			paths = append(paths, string(req.Write.Manifest))
		}
		for _, path := range paths {
			if where, err := operand.Real(path); err == nil && !dest.IsFar() { // the run itself reports a bad path
				places = append(places, written{run, filepath.Clean(path), where})
			}
		}
	}
	mounts := fsx.ReadMounts()
	for _, outer := range places {
		for _, inner := range places {
			if outer.run != inner.run && len(operand.Inside(mounts, outer.where, inner.where)) > 0 {
				return fmt.Errorf("%s is or lies in %s; with --also, each destination needs a place of its own", text.Quote(inner.spelled), text.Quote(outer.spelled))
			}
		}
	}
	return nil
}

func runSeveral(ctx context.Context, routes []*route, hooks *Hooks) (Result, error) {
	readers := 0
	for _, r := range routes {
		if !r.req.Source().IsFar() || !r.req.Dest().IsFar() { // or the content only passes through
			readers++
		}
	}
	once, meters := source.NewReadOnce(readers), &slowest{shown: hooks.Meter}
	for i, r := range routes {
		if hooks.ForDest != nil {
			r.env.Sink = hooks.ForDest(i)
		}
		r.env.ReadOnce, r.env.OtherRuns, r.env.Sink.Meter = once(), len(routes)-1, meters.add()
		if readers < 2 {
			r.env.ReadOnce = nil
		}
	}
	defer meters.start()()

	all := Result{Each: make([]Result, len(routes))}
	var running sync.WaitGroup
	for i, r := range routes {
		running.Go(func() {
			result, err := r.run(ctx)
			r.env.ReadOnce.End()
			meters.remove(r.env.Sink.Meter)
			if err != nil && ctx.Err() == nil {
				result.Summary.Failed++
			}
			if all.Each[i] = result; hooks.Ended != nil {
				hooks.Ended(i, err)
			}
		})
	}
	running.Wait()
	for _, one := range all.Each {
		all.Began, all.Summary.Failed = all.Began || one.Began, all.Summary.Failed+one.Summary.Failed
	}
	if !all.Began {
		return all, errors.New("no destination could be used, so nothing was changed")
	}
	return all, nil
}
