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
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
	"ringsync/internal/run"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/filter"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// farRun is a command that goes over ringsync's own protocol.
type farRun struct {
	command *command
	out     *output
	chosen  request.Selection
	login   request.Login
	rules   walk.Filter
}

func (c *command) runFar(ctx context.Context, env Env, out *output) (int, error) {
	r := &farRun{command: c, out: out, chosen: request.Selection{OneFileSystem: c.oneFileSystem, FollowLinks: c.copyLinks, DeleteExcluded: c.deleteExcluded}}
	if err := cmp.Or(r.readRules(env.Inputs), r.readLogin(env.Version)); err != nil {
		return 0, err
	}
	jobs, done, err := env.Begin()
	if err != nil {
		return 0, refusal{err, exitNoThreads}
	}
	defer done()

	t := &transfer{dest: c.far.dest}
	req := request.Request{
		Policy: c.policy(t), Login: r.login,
		Write: request.Writing{
			LinkDests: asPaths(c.linkDests), BackupDir: request.Path(c.backupDir), MakeParents: c.mkpath, NumericIDs: c.choosing.numericIDs,
			DryRun: c.dryRun, Flush: c.fsync, Locking: request.NoLock, Guards: request.NoGuards,
		},
		Copy: request.Copying{Jobs: jobs, BytesPerSecond: c.bytesPerSecond, NoResume: !c.writing.partial, NoClone: true, NoRenames: true, WholeFiles: c.writing.wholeFile},
	}
	req.Policy.Existing.InPlace, req.Policy.Delete.IfDirectory = c.writing.inPlace, true
	out.begin(t)
	counted := "" // a far source's totals are sent
	if !c.far.pulls && len(c.far.names) == 0 {
		counted = c.far.dir
	}
	stop := out.follow(ctx, counted, walk.Options{Filter: r.rules})
	result, err := c.reaching.inTime(r.run, false)(ctx, req, run.Hooks{Sink: out.sink(), Note: out.complain})
	stop()
	if err != nil {
		return 0, err
	}
	out.end(result.Summary)
	return outcome(result.Summary, out), nil
}

// readRules takes only includes and excludes, which are all that the protocol has.
func (r *farRun) readRules(in *lines.Inputs) error {
	chosen := &r.chosen
	for _, flag := range r.command.rules {
		add := func(line string) error {
			pattern, includes := filter.ReadKind(line, strings.HasPrefix(flag.name, "include"))
			if line == "!" {
				chosen.Rules = nil
			} else if line != "" {
				chosen.Rules = append(chosen.Rules, request.Rule{Pattern: pattern, Include: includes})
			}
			return nil
		}
		if !strings.HasSuffix(flag.name, "-from") {
			_ = add(flag.value)
		} else if err := in.ReadList(flag.value, r.command.from0, add); err != nil {
			return refusal{fmt.Errorf("--%s %s: %w", flag.name, text.Quote(flag.value), err), exitFileIO}
		}
	}
	compiled, err := chosen.Compile("")
	if err != nil {
		return fmt.Errorf("%w: %w", filter.ErrSyntax, err)
	}
	r.rules = compiled.Filter
	return nil
}

func (r *farRun) readLogin(release string) error {
	c := r.command
	shell := cmp.Or(c.reaching.shell, os.Getenv("RSYNC_RSH"), "ssh")
	words, err := shlex.Split(shell)
	if err != nil || len(words) == 0 {
		return badFlag("--rsh="+shell, errors.New("expected a command, with each quote closed"))
	}
	r.login = request.Login{Command: words, Program: c.far.program, NoUpload: true, Release: release}
	if limit := c.reaching.timeout; limit > 0 {
		r.login.Timeout, r.login.FirstTimeout = max(limit, request.ShortestTimeout), max(limit, request.ShortestTimeout)
	}
	return nil
}

// run tries a lone name as a file first if its type matters, since only a file can take the destination's name.
func (r *farRun) run(ctx context.Context, req request.Request, env run.Hooks) (run.Result, error) {
	c, far := r.command, r.command.far
	if r.mayBeLoneFile() {
		r.out.transfer.renamed = far.names[0]
		r.chosen.OnlyFile = far.names[0]
		result, err := r.send(ctx, fsx.Under(far.dir, far.names[0]), req, env)
		if !errors.Is(err, run.ErrOtherSource) {
			return result, err
		}
		r.chosen.OnlyFile = ""
		r.out.transfer.renamed = ""
	}
	if len(far.names) == 0 {
		return r.send(ctx, far.dir, req, env)
	}
	chosen := &r.chosen
	if !c.recursive.on { // which passes over a directory
		if !far.pulls && operand.IsDirectory(fsx.Under(far.dir, far.names[0])) {
			r.out.info("skipping directory " + r.out.escape(far.names[0]))
		}
		chosen.Rules = slices.Insert(chosen.Rules, 0, request.Rule{Pattern: "*/"})
	}
	chosen.List, req.Write.Root.IsForeign = &walk.List{Recursive: true}, true
	for _, name := range far.names {
		_ = chosen.List.Add(name) // a name is never a bad path
	}
	return r.send(ctx, far.dir, req, env)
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

func (r *farRun) send(ctx context.Context, source string, req request.Request, hooks run.Hooks) (run.Result, error) {
	far := r.command.far
	req.Select, req.Sources, req.Dests = r.chosen, []request.Location{request.Local(source)}, []request.Location{request.Local(far.dest)}
	if far.pulls {
		req.Sources[0].Host = *far.host
	} else {
		req.Dests[0].Host = *far.host
	}
	result, err := run.Run(ctx, req, hooks)
	if hooks.Found != nil && !far.pulls && err == nil {
		selection, _ := r.chosen.Compile("") // the run has done the same
		countSource(ctx, source, !req.Write.Root.IsForeign, selection, hooks.Found)
	}
	failure, isEntry := errors.AsType[*fs.PathError](err)
	switch {
	case result.Link != run.Sound:
		err = refusal{err, map[run.Link]int{run.Lost: exitLostLink, run.NoServer: exitLostLink, run.NoAnswer: exitTimeout, run.NoLogin: exitNoLogin}[result.Link]}
	case errors.Is(err, problem.NoParent):
		err = refusal{err, exitFileIO}
	case isEntry && failure.Op == "open source":
		err = refusal{err, exitPartial}
	}
	return result, err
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
