package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"ringsync/internal/core/job"
	"ringsync/internal/core/preflight"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/op/watch"
	"ringsync/internal/remote"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/ssh"
	"ringsync/internal/remote/wire"
)

// farSync is the runs of sync or watch that have one end on another machine.
type farSync struct {
	client *remote.Client
	task   protocol.Task
	shown  traffic // what earlier summaries have counted
}

// traffic is the bytes that crossed a connection.
type traffic struct {
	Sent     int64 `json:"sent"`
	Received int64 `json:"received"`
}

func (f *syncFlags) readFar(c *cli.Context, run *syncRun) (_ *farSync, err error) {
	// These are about moving bytes from one file to another on the same machine.
	for _, name := range []string{"engine", "depth", "chunk", "direct", "readahead", "ring-features", "sqpoll", "iopoll", "io-stats", "trace", "timeline"} {
		if c.IsSet(name) && (name != "engine" || c.String(name) != "auto") {
			return nil, fmt.Errorf("--%s works only between local paths: over SSH, no engine moves the bytes", name)
		}
	}
	e, paths := run.ends, &run.spec.Paths
	if run.spec.Policy.Delete.When != plan.NotAtAll && slices.Contains(c.Args().Slice(), e.host.Spelled) {
		return nil, fmt.Errorf("%s has no path, which means the home; is a variable not set? If you mean that with --delete, write %s", text.Quote(e.host.Spelled), text.Quote(e.host.Spelled+"~"))
	}
	far := &farSync{task: e.task(c, &f.selection)}
	far.task.DeleteExcluded, far.task.Chown = c.Bool("delete-excluded"), c.String("chown")
	mounts := paths.RequireMounts
	paths.RequireMounts = nil
	for _, given := range mounts {
		if path, isFar := e.onHost(given); isFar {
			far.task.ServerMounts = append(far.task.ServerMounts, path)
		} else {
			paths.RequireMounts = append(paths.RequireMounts, path)
		}
	}
	if err := e.placeOutputs(paths); err != nil {
		return nil, err
	}
	far.client, err = e.newClient(c, f.selection.term, run.spec.Copying.BytesPerSecond)
	run.spec.Copying.BytesPerSecond = 0
	return far, err
}

// placeOutputs reads the paths that lie on the destination's machine. Most are relative to
// the destination, but a manifest's is not, and a user could well expect that file here.
func (e ends) placeOutputs(paths *preflight.Paths) error {
	outputs := []*string{&paths.Manifest, &paths.BackupDir}
	for i := range paths.Snapshots {
		outputs = append(outputs, &paths.Snapshots[i])
	}
	for _, output := range outputs {
		path, isFar := e.onHost(*output)
		host, rest, _ := ssh.Split(path)
		namesOtherHost := !isFar && host != nil && (host.User != "" || startsAtTop(rest)) // a time of day has a colon too
		switch {
		case isFar && e.pulls, namesOtherHost:
			return fmt.Errorf("%s is not on the destination's machine, where --manifest, --backup-dir and --link-dest must be; for a name with a colon, write %s",
				text.Quote(*output), text.Quote("./"+*output))
		case !isFar && !e.pulls && output == &paths.Manifest && path != "":
			return fmt.Errorf("--manifest is written on the destination's machine; write %s", text.Quote(e.host.Spelled+path))
		case isFar && output != &paths.Manifest && !startsAtTop(path): // as in an operand
			path = "~/" + path
		}
		*output = path
	}
	return nil
}

func startsAtTop(path string) bool {
	return strings.HasPrefix(path, "/") || strings.HasPrefix(path, "~")
}

func (f *farSync) run(ctx context.Context, spec job.Spec, env job.Env) protocol.Result {
	f.task.Spec = spec
	return f.client.Run(ctx, f.task, remote.Env{Job: env})
}

// newTraffic returns what has crossed since the last call. A nil farSync has none.
func (f *farSync) newTraffic() (more traffic) {
	if f != nil {
		sent, received := f.client.Bytes()
		more, f.shown = traffic{sent - f.shown.Sent, received - f.shown.Received}, traffic{sent, received}
	}
	return more
}

func runFarSync(c *cli.Context, term *terminal, run *syncRun) error {
	start := time.Now()
	result := run.far.run(c.Context, run.spec, run.env)
	run.stopProgress()
	run.far.client.Close()
	// If the link is lost, only a run on this machine can say what it did.
	if _, lost := errors.AsType[*remote.LostError](result.Err); result.Began && (run.ends.pulls || !lost) {
		run.printSummary(c, term, job.Result{Summary: result.Synced, Engine: job.FarEngine}, time.Since(start))
	}
	if err := remoteOutcome(c, term, result); err != nil || result.Synced.Failed == 0 {
		return err
	}
	return errFailures
}

// watchRound is a round of watch. Any trouble that a later login could outlast is a watch.Unreachable.
func (f *farSync) watchRound(ctx context.Context, spec job.Spec, env job.Env) (job.Result, error) {
	f.task.Stay = true
	result := f.run(ctx, spec, env)
	noLogin := errors.Is(result.Err, ssh.ErrNoLogin) || errors.Is(result.Err, ssh.ErrNoAnswer)
	// After a lost link, the server that was left behind may still hold the lock.
	mayPass := result.Began && !errors.Is(result.Err, wire.ErrMalformed) || noLogin || errors.Is(result.Err, problem.Locked)
	if result.Err != nil && mayPass {
		return job.Result{}, &watch.Unreachable{Err: result.Err, Began: result.Began, NoLogin: noLogin}
	}
	return job.Result{Summary: result.Synced, Engine: job.FarEngine}, result.Err
}
