package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"ringsync/internal/front/argv"
	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
	"ringsync/internal/run"
	"ringsync/internal/wording"
)

// options is a command line that works on trees: the request, and what only this front end acts on.
type options struct {
	term *terminal
	rows []*flag // of all the commands, since only one runs
	req  request.Request

	rules            []ruleFlag // their order is their meaning
	filesFrom        string
	recursive, from0 bool

	verbose, quiet, noProgress bool
	wantsProgress              bool // even without a terminal
	logFile, timeline          string
	ioStats, trace             bool

	into           string
	also           []string
	rsh            string
	checkedAgainst string // the manifest of verify
	hasKeep        bool
	// instead is the flag that has snapshot do something else than make one.
	instead *snapshotMode
	// These name a flag that was given: one that needs local paths, and one that needs a ring.
	localFlag, ringFlag string
}

func newOptions(term *terminal) *options {
	o := &options{term: term}
	o.req.Login.Timeout, o.req.Login.Retries, o.req.Watch.Rescan = time.Minute, 5, 10*time.Minute
	return o
}

// read completes the request from the named operands, and from the lists that the flags name.
func (o *options) read(c *cli.Context, op request.Op, names ...string) error {
	sources, dests, err := o.partOperands(c, op, names)
	if err != nil {
		return err
	}
	req := &o.req
	req.Op = op
	if op != request.Watch {
		req.Watch = request.Watching{}
	}
	for i, arg := range slices.Concat(sources, dests, o.also) {
		at, err := request.Parse(arg)
		switch {
		case err != nil:
			return err
		case i >= len(sources)+len(dests) && at.IsFar() && at.Path == "":
			return fmt.Errorf("--also %s has no path; for the home, write %s", text.Quote(arg), text.Quote(arg+"~"))
		case i < len(sources):
			req.Sources = append(req.Sources, at)
		default:
			req.Dests = append(req.Dests, at)
		}
	}
	if req.Write.Manifest == "-" {
		return usageError(c.Command, errors.New(`--manifest needs a file, not "-"`))
	}
	if err := cmp.Or(o.chooseEngine(), o.readLogin()); err != nil {
		return err
	}
	if req.Policy.Override.ClosesDirectories() {
		o.warn("--chmod closes directories even to their owner; to change only files, put F in front, as in F644")
	}
	if err := o.startLog(); err != nil {
		return err
	}
	return o.readSelection(c.Context)
}

func (o *options) logsIn() bool {
	return slices.ContainsFunc(slices.Concat(o.req.Sources, o.req.Dests), request.Location.IsFar)
}

func (o *options) readLogin() (err error) {
	switch {
	case !o.logsIn():
		return nil
	case o.localFlag != "":
		return fmt.Errorf("--%s works only between local paths: over SSH, no engine moves the bytes", o.localFlag)
	}
	login, rsh := &o.req.Login, cmp.Or(o.rsh, os.Getenv("RINGSYNC_RSH"), "ssh")
	if login.Command, err = argv.Words(rsh, argv.LikeShell); err != nil {
		return fmt.Errorf("--rsh %s: %w", text.Quote(rsh), err)
	}
	if !mayBePrompted() {
		login.FirstTimeout = login.Timeout
	}
	return nil
}

// mayBePrompted reports a terminal on which ssh could be waiting for a password.
func mayBePrompted() bool {
	tty, err := os.Open("/dev/tty")
	if err == nil {
		_ = tty.Close()
	}
	return err == nil
}

// warn prints a warning, or under -q only logs it.
func (o *options) warn(message string) {
	if o.quiet {
		o.term.log.warn(message)
	} else {
		o.term.warning(message)
	}
}

// printsSummary is false under -q, except for programs.
func (o *options) printsSummary() bool { return !o.quiet || o.term.json }

// begin readies the process for the run, until done is called. A signal waits for a run that has something to clean up.
func (o *options) begin(ctx context.Context) (done func(), err error) {
	jobs := &o.req.Copy.Jobs
	if !o.logsIn() && slices.Contains([]request.Op{request.Verify, request.VerifyManifest, request.ListSnapshots, request.ListVersions, request.Scan}, o.req.Op) {
		*jobs, done, err = o.term.fitRuntime(*jobs)
	} else {
		*jobs, done, err = o.term.beginChanges(ctx, *jobs)
	}
	return done, err
}

// run carries out the request, with a progress line that has the verb. report comes last, and gives the command's error.
func (o *options) run(ctx context.Context, verb string, hooks run.Hooks, report func(run.Result, error) error) error {
	term := o.term
	done, err := o.begin(ctx)
	if err != nil {
		return report(run.Result{}, err)
	}
	defer done()
	defer term.log.flush()
	stopProgress := o.showProgress(verb, &hooks)
	hooks.Note, hooks.LoggingIn = term.note, term.beginLogin
	if o.logFile != "" {
		hooks.Outputs = append(hooks.Outputs, o.logFile)
	}
	result, err := run.Run(ctx, o.req, hooks)
	stopProgress()
	if err = report(result, err); err == nil && (result.Summary.Failed > 0 || !result.Checked.OK() || result.Faults.Left() > 0 || len(result.Differences) > 0) {
		return errFailures
	}
	return term.failedLate(ctx, result.Began, err)
}

// problems returns a sink that prints failures and warnings.
func (o *options) problems() event.Sink {
	return event.Sink{
		Warning: func(p *problem.Problem) { o.warn(wording.Sentence(p)) },
		Failure: func(err error) {
			err = wording.Error(err)
			if o.req.Policy.Delete.When.IsAfter() && (errors.Is(err, problem.DestFull) || errors.Is(err, problem.NoRoom)) {
				err = fmt.Errorf("%w; --delete-before makes room first", err)
			}
			o.term.failure(err)
		},
	}
}

// changes adds to problems the actions that are to be printed or logged. dest is set if there are several.
func (o *options) changes(dest string) event.Sink {
	sink, term := o.problems(), o.term
	prints := !o.quiet && (o.verbose || o.req.Write.DryRun || term.json)
	if !prints && term.log == nil {
		return sink
	}
	o.req.Policy.Explain = prints && term.json
	sink.Action = func(a event.Action) {
		if a.Verb == event.NotEmpty {
			return
		}
		r := actionRecord(a, dest)
		if term.log != nil {
			term.log.add(r.Text())
		}
		if prints {
			term.printResult(r)
		}
	}
	return sink
}
