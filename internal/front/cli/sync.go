package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"ringsync/engine"
	"ringsync/internal/core/job"
	"ringsync/internal/front/wording"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/op/diff"
	"ringsync/internal/teach/iostats"
)

func syncCommand(term *terminal) *cli.Command {
	flags := &syncFlags{selection: selection{term: term}}
	return &cli.Command{
		Name:      "sync",
		Usage:     "make DST a copy of what is in SRC",
		UsageText: "ringsync sync [flags] SRC DST",
		Description: strings.Join([]string{
			"Keeps types, links, holes, modes, owners, times, xattrs and ACLs, and skips files",
			"that have the same size and mtime. A trailing slash on SRC means nothing.",
			"",
			"  ringsync sync ~/photos /mnt/backup/photos",
			"  ringsync sync --delete -n ~/photos /mnt/backup/photos",
			"  ringsync sync ~/photos nas:/backup/photos",
			"  ringsync sync --verify --manifest card.xxh128 /media/card ~/shoot",
		}, "\n"),
		Flags:  append(flags.flags(), flags.alsoFlag()),
		Action: func(c *cli.Context) error { return runSync(c, term, flags) },
	}
}

func runSync(c *cli.Context, term *terminal, flags *syncFlags) error {
	run, err := flags.read(c)
	if err != nil {
		return err
	}
	done, err := run.begin(c, term)
	if err != nil {
		return err
	}
	defer done()
	if len(run.others) > 0 {
		return runSeveral(c, term, run)
	}
	if run.far != nil {
		return runFarSync(c, term, run)
	}
	rings := iostats.Recorder{Start: time.Now()}
	if c.Bool("trace") {
		rings.Trace = term.note
	}
	if c.Bool("trace") || c.Bool("io-stats") {
		run.env.Trace = rings.Record
	}
	if err := job.SetOperands(&run.spec, &run.env, run.ends.source, run.ends.dest); err != nil {
		return wording.Error(err)
	}
	picture, err := run.startTimeline(c)
	if err != nil {
		return err
	}

	start := time.Now()
	result, err := job.Run(c.Context, run.spec, run.env)
	run.stopProgress()
	if result.Engine != "" {
		if c.Bool("io-stats") {
			term.note(rings.Text() + "\n" + describeWorkers(result.Summary.Workers))
		}
		run.printSummary(c, term, result, time.Since(start))
	}
	picture.finish(term, result.Engine)
	switch err = wording.Error(err); {
	case errors.Is(err, engine.ErrUnavailable):
		return fmt.Errorf("%w; the default engine and flags work without it", err)
	case err == nil && result.Summary.Failed > 0:
		return errFailures
	}
	return err
}

// syncRun is a command line of sync or watch, read.
type syncRun struct {
	ends         ends
	far          *farSync // nil if both ends are here
	spec         job.Spec
	env          job.Env
	others       []*syncRun // to further destinations
	label        string     // its destination as typed, if there are several
	doing        string     // for the progress line, if it is not syncing
	stopProgress func()
}

// begin connects the run to the terminal. Until done is called, a signal waits for it to clean up.
func (r *syncRun) begin(c *cli.Context, term *terminal) (done func(), err error) {
	jobs, release, err := term.beginChanges(c.Context, r.spec.Copying.Jobs)
	if err != nil {
		return nil, err
	}
	r.spec.Copying.Jobs = jobs
	r.env.Sink = term.log.listen(r.newSink(c, term), r.label)
	r.env.Sink.Meter, r.stopProgress = term.showProgress(c, cmp.Or(r.doing, "syncing"), r.ends, r.env.Select)
	if term.canAsk() {
		r.env.Confirm = func(doubt *problem.Problem) bool {
			yes, _ := term.confirm(c.Context, "ringsync: "+wording.Sentence(doubt)+"\nGo on?")
			return yes
		}
	}
	return func() { r.stopProgress(); term.log.flush(); release() }, nil
}

func (r *syncRun) newSink(c *cli.Context, term *terminal) event.Sink {
	sink := event.Sink{Failure: func(err error) {
		err = wording.Error(err)
		if r.spec.Policy.Delete.When.IsAfter() && (errors.Is(err, problem.DestFull) || errors.Is(err, problem.NoRoom)) {
			err = fmt.Errorf("%w; --delete-before makes room first", err)
		}
		term.failure(err)
	}}
	if c.Bool("quiet") {
		return sink
	}
	sink.Warning = func(p *problem.Problem) { term.warning(wording.Sentence(p)) }
	if c.Bool("verbose") || c.Bool("dry-run") || term.json {
		sink.Action = func(a event.Action) {
			if a.Verb != event.NotEmpty {
				term.printResult(actionRecord(a, r.label))
			}
		}
		r.spec.Policy.Explain = r.spec.Policy.Explain || term.json
	}
	return sink
}

func actionRecord(a event.Action, dest string) record {
	r := record{Type: "action", Action: wording.Verb(a.Verb), Path: a.Path, Directory: a.Type == meta.Directory, Target: a.LinkedTo, Dest: dest}
	reason, aspects := diff.Reason(&a)
	r.Reason, r.Fields = string(reason), fieldNames(aspects)
	if a.Verb == event.Symlink {
		r.Target = a.LinkTarget
	}
	return r.exact()
}

func (r *syncRun) printSummary(c *cli.Context, term *terminal, result job.Result, took time.Duration) {
	s := &result.Summary
	summary := syncSummary{
		summaryHead{"summary", c.Command.Name, s.Files, s.Bytes, s.Failed}, result.Engine, took.Milliseconds(), c.Bool("dry-run"),
		s.Unchanged, s.Replaced, s.Deleted, s.Linked, s.Verified, s.Vanished, s.Grown, s.Moved, s.Reused, r.far.newTraffic(), r.label,
	}
	term.log.add(summary.Text())
	if !c.Bool("quiet") || term.json {
		term.printResult(summary)
		term.noteSpeed(c, s.Bytes, took)
	}
}

func describeWorkers(w event.Workers) string {
	if w.Fewest == w.Most {
		return fmt.Sprintf("workers               %d", w.Last)
	}
	return fmt.Sprintf("workers               %d at first, %d at the end; tried from %d to %d", w.First, w.Last, w.Fewest, w.Most)
}
