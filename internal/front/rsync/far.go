package rsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/google/shlex"
	"golang.org/x/sys/unix"

	"ringsync/internal/content/lines"
	"ringsync/internal/core/job"
	"ringsync/internal/core/preflight"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/remote"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/ssh"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/filter"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// farRun is a command that goes over ringsync's own protocol.
type farRun struct {
	command *command
	out     *output
	client  *remote.Client
	task    protocol.Task
	rules   walk.Filter
}

func (c *command) runFar(ctx context.Context, env Env, out *output) (int, error) {
	r := &farRun{command: c, out: out, task: protocol.Task{
		Pull: c.far.pulls, Dest: c.far.dest, Host: c.far.host.Spelled, DeleteExcluded: c.deleteExcluded, NumericIDs: c.choosing.numericIDs,
		Selection: protocol.Selection{OneFileSystem: c.oneFileSystem, FollowLinks: c.copyLinks},
	}}
	if err := cmp.Or(r.readRules(env.Inputs), r.prepareClient()); err != nil {
		return 0, err
	}
	jobs, done, err := env.Begin()
	if err != nil {
		return 0, refusal{err, exitNoThreads}
	}
	defer done()
	defer r.client.Close()

	t := &transfer{dest: c.far.dest}
	spec := job.Spec{
		Paths:  preflight.Paths{Snapshots: c.linkDests, BackupDir: c.backupDir, MakeParents: c.mkpath},
		Policy: c.policy(t), DryRun: c.dryRun, Flush: c.fsync, Locking: job.Shared, Guards: job.NoGuards,
		Copying: job.Copying{Jobs: jobs, Resume: c.writing.partial, WholeFiles: c.writing.wholeFile},
	}
	spec.Policy.Existing.InPlace, spec.Policy.Delete.IfDirectory = c.writing.inPlace, true
	out.begin(t)
	counted := "" // a far source's totals are sent
	if !c.far.pulls && len(c.far.names) == 0 {
		counted = c.far.dir
	}
	stop := out.follow(ctx, counted, walk.Options{Filter: r.rules})
	result, err := c.reaching.inTime(r.run, false)(ctx, spec, job.Env{Sink: out.sink()})
	stop()
	if err != nil {
		return 0, err
	}
	out.end(result.Summary)
	return outcome(result.Summary, out), nil
}

// readRules takes only includes and excludes, which are all that the protocol has.
func (r *farRun) readRules(in *lines.Inputs) error {
	chosen := &r.task.Selection
	for _, flag := range r.command.rules {
		add := func(line string) error {
			pattern, includes := filter.ReadKind(line, strings.HasPrefix(flag.name, "include"))
			if line == "!" {
				chosen.Rules = nil
			} else if line != "" {
				chosen.Rules = append(chosen.Rules, protocol.Rule{Pattern: pattern, Include: includes})
			}
			return nil
		}
		if !strings.HasSuffix(flag.name, "-from") {
			_ = add(flag.value)
		} else if err := in.ReadList(flag.value, r.command.from0, add); err != nil {
			return refusal{fmt.Errorf("--%s %s: %w", flag.name, text.Quote(flag.value), err), exitFileIO}
		}
	}
	compiled, err := chosen.Filter()
	if err != nil {
		return fmt.Errorf("%w: %w", filter.ErrSyntax, err)
	}
	if !compiled.IsEmpty() {
		r.rules = compiled
	}
	return nil
}

func (r *farRun) prepareClient() error {
	c := r.command
	shell := cmp.Or(c.reaching.shell, os.Getenv("RSYNC_RSH"), "ssh")
	words, err := shlex.Split(shell)
	if err != nil || len(words) == 0 {
		return badFlag("--rsh="+shell, errors.New("expected a command, with each quote closed"))
	}
	opts := ssh.Options{Command: words, Program: c.far.program, NoUpload: true, BytesPerSecond: c.bytesPerSecond, Note: r.out.complain}
	if limit := c.reaching.timeout; limit > 0 {
		opts.Timeout, opts.LoginTimeout = max(limit, ssh.ShortestTimeout), max(limit, ssh.ShortestTimeout)
	}
	r.client = &remote.Client{Name: text.Quote(c.far.host.Name), Dial: func(ctx context.Context) (remote.Connection, error) {
		return dialing(ssh.Dial(ctx, c.far.host, opts))
	}}
	return nil
}

// run tries a lone name as a file first if its type matters, since only a file can take the destination's name.
func (r *farRun) run(ctx context.Context, spec job.Spec, env job.Env) (job.Result, error) {
	c, far := r.command, r.command.far
	env.Select = walk.Options{Filter: r.rules, OneFileSystem: c.oneFileSystem, FollowLinks: c.copyLinks}
	if r.mayBeLoneFile() {
		r.out.transfer.renamed = far.names[0]
		result, err := r.send(ctx, fsx.Under(far.dir, far.names[0]), spec, remote.Env{Job: env, OnlyFile: far.names[0]})
		if !errors.Is(err, remote.ErrOtherSource) {
			return result, err
		}
		r.client.Close()
		r.out.transfer.renamed = ""
	}
	if len(far.names) == 0 {
		return r.send(ctx, far.dir, spec, remote.Env{Job: env})
	}
	chosen := &r.task.Selection
	if !c.recursive.on { // which passes over a directory
		if !far.pulls && operand.IsDirectory(fsx.Under(far.dir, far.names[0])) {
			r.out.info("skipping directory " + r.out.escape(far.names[0]))
		}
		chosen.Rules = slices.Insert(chosen.Rules, 0, protocol.Rule{Pattern: "*/"})
		env.Select.Filter, _ = chosen.Filter() // the other rules have been checked
	}
	chosen.Listed, chosen.Recursive, chosen.Paths = true, true, far.names
	env.Select.List, spec.Root.IsForeign = &walk.List{Recursive: true}, true
	for _, name := range far.names {
		_ = env.Select.List.Add(name) // a name is never a bad path
	}
	return r.send(ctx, far.dir, spec, remote.Env{Job: env})
}

func (r *farRun) mayBeLoneFile() bool {
	far := r.command.far
	switch {
	case len(far.names) != 1, endsAsDirectory(far.dest):
		return false
	case far.pulls:
		return !operand.IsDirectory(far.dest)
	}
	info, err := os.Lstat(fsx.Under(far.dir, far.names[0]))
	return err == nil && info.Mode().IsRegular()
}

func (r *farRun) send(ctx context.Context, source string, spec job.Spec, env remote.Env) (job.Result, error) {
	r.task.Source, r.task.Spec = source, spec
	result := r.client.Run(ctx, r.task, env)
	if found := env.Job.Sink.Found; found != nil && !r.task.Pull && result.Err == nil {
		countSource(ctx, source, !spec.Root.IsForeign, env.Job.Select, found)
	}
	_, lost := errors.AsType[*remote.LostError](result.Err)
	failure, isEntry := errors.AsType[*fs.PathError](result.Err)
	switch {
	case lost:
		result.Err = refusal{result.Err, exitLostLink}
	case errors.Is(result.Err, problem.NoParent):
		result.Err = refusal{result.Err, exitFileIO}
	case isEntry && failure.Op == "open source":
		result.Err = refusal{result.Err, exitPartial}
	}
	return job.Result{Summary: result.Synced}, result.Err
}

// countSource finds the totals of a push by a walk of its own, since the run that sees each entry is far away.
func countSource(ctx context.Context, source string, withRoot bool, selection walk.Options, found func(*meta.Stat)) {
	if st, err := fsx.Path(source).Describe(); err == nil && withRoot {
		found(&st)
	}
	_ = walk.Each(ctx, source, selection, 1, func(_ string, st *unix.Stat_t, _ error) { // the run has reported what cannot be read
		if st != nil {
			found(new(fsx.Portable(st)))
		}
	})
}

// dialing gives a failure to connect its exit code.
func dialing(connection *ssh.Connection, err error) (remote.Connection, error) {
	switch {
	case err == nil:
		return connection, nil
	case errors.Is(err, ssh.ErrNoAnswer):
		return nil, refusal{err, exitTimeout}
	case errors.Is(err, ssh.ErrNoLogin):
		return nil, refusal{err, exitNoLogin}
	}
	return nil, refusal{err, exitLostLink}
}
