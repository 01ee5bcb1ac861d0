package rsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/google/shlex"

	"ringsync/internal/filter"
	"ringsync/internal/fsx"
	"ringsync/internal/job"
	"ringsync/internal/lines"
	"ringsync/internal/operand"
	"ringsync/internal/preflight"
	"ringsync/internal/remote"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/ssh"
	"ringsync/internal/text"
	"ringsync/walk"
)

const (
	exitLostLink = 12
	exitNoLogin  = 255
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
			rule := protocol.Rule{Pattern: line, Include: strings.HasPrefix(flag.name, "include")}
			if strings.HasPrefix(line, "+ ") || strings.HasPrefix(line, "- ") {
				rule = protocol.Rule{Pattern: line[2:], Include: line[0] == '+'}
			}
			if line == "!" {
				chosen.Rules = nil
			} else if line != "" {
				chosen.Rules = append(chosen.Rules, rule)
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
		return ssh.Dial(ctx, c.far.host, opts)
	}}
	return nil
}

// run tries a lone name as a file first if its type matters, since only a file can take the destination's name.
func (r *farRun) run(ctx context.Context, spec job.Spec, env job.Env) (job.Result, error) {
	far := r.command.far
	env.Select = walk.Options{Filter: r.rules, OneFileSystem: r.command.oneFileSystem, FollowLinks: r.command.copyLinks}
	if r.mayBeLoneFile() {
		r.out.transfer.renamed = far.names[0]
		result, err := r.send(ctx, fsx.Under(far.dir, far.names[0]), spec, remote.Env{Job: env, OnlyFile: true})
		if !errors.Is(err, remote.ErrDirectory) {
			return result, err
		}
		r.client.Close()
		r.out.transfer.renamed = ""
	}
	if len(far.names) > 0 && !r.command.recursive.on && (far.pulls || operand.IsDirectory(fsx.Under(far.dir, far.names[0]))) {
		r.out.info("skipping directory " + r.out.escape(far.names[0]))
		return job.Result{}, nil
	}
	if len(far.names) > 0 {
		r.task.Selection.Listed, r.task.Selection.Recursive, r.task.Selection.Paths = true, true, far.names
		env.Select.List, spec.Root.IsForeign = &walk.List{Recursive: true}, true
		for _, name := range far.names {
			_ = env.Select.List.Add(name) // a name is never a bad path
		}
	}
	return r.send(ctx, far.dir, spec, remote.Env{Job: env})
}

func (r *farRun) mayBeLoneFile() bool {
	far := r.command.far
	if len(far.names) != 1 {
		return false
	}
	if far.pulls {
		return !r.command.recursive.on || !operand.IsDirectory(far.dest) && !endsAsDirectory(far.dest)
	}
	info, err := os.Lstat(fsx.Under(far.dir, far.names[0]))
	return err == nil && info.Mode().IsRegular()
}

func (r *farRun) send(ctx context.Context, source string, spec job.Spec, env remote.Env) (job.Result, error) {
	r.task.Source, r.task.Spec = source, spec
	result := r.client.Run(ctx, r.task, env)
	_, lost := errors.AsType[*remote.LostError](result.Err)
	failure, isEntry := errors.AsType[*fs.PathError](result.Err)
	switch {
	case lost:
		result.Err = refusal{result.Err, exitLostLink}
	case errors.Is(result.Err, ssh.ErrNoAnswer):
		result.Err = refusal{result.Err, exitTimeout}
	case errors.Is(result.Err, ssh.ErrNoLogin):
		result.Err = refusal{result.Err, exitNoLogin}
	case isEntry && failure.Op == "open source":
		result.Err = refusal{result.Err, exitPartial}
	}
	return job.Result{Summary: result.Synced}, result.Err
}
