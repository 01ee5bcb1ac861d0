package cli

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	"ringsync/engine"
	"ringsync/internal/model/diff"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
	"ringsync/internal/run"
	"ringsync/internal/teach/iostats"
	"ringsync/internal/wording"
)

func (o *options) syncCommand() *cli.Command {
	return &cli.Command{
		Name:      "sync",
		Usage:     "make DST a copy of what is in SRC",
		UsageText: "ringsync sync [flags] SRC... DST",
		Description: strings.Join([]string{
			"Keeps types, links, holes, modes, owners, times, xattrs and ACLs, and skips files",
			"that have the same size and mtime. A trailing slash on SRC means nothing.",
			"",
			"  ringsync sync ~/photos /mnt/backup/photos",
			"  ringsync sync ~/docs ~/photos notes.txt /mnt/backup   # each under its own name",
			"  ringsync sync --delete -n ~/photos /mnt/backup/photos",
			"  ringsync sync ~/photos nas:/backup/photos",
			"  ringsync sync --verify --manifest card.xxh128 /media/card ~/shoot",
		}, "\n"),
		Flags:  o.flagsOf(request.Sync),
		Action: o.sync,
	}
}

func (o *options) sync(c *cli.Context) error {
	if err := o.read(c, request.Sync, "SRC", "DST"); err != nil {
		return err
	}
	if len(o.req.Dests) > 1 {
		return o.syncSeveral(c)
	}
	hooks, rings := run.Hooks{Sink: o.changes("")}, iostats.Recorder{Start: time.Now()}
	if o.term.Width() > 0 && !o.quiet {
		hooks.Waiting = func(watch string) { o.term.note("waiting for " + watch) }
	}
	if o.trace {
		rings.Trace = o.term.note
	}
	if o.trace || o.ioStats {
		hooks.Trace = rings.Record
	}
	picture, err := o.startTimeline(&hooks)
	if err != nil {
		return err
	}
	return o.run(c.Context, "syncing", hooks, func(result run.Result, err error) error {
		if result.Began && o.ioStats {
			o.term.note(rings.Text() + "\n" + describeWorkers(result.Summary.Workers))
		}
		if result.Began && !result.Uncounted {
			o.printSummary(c, result, "")
		}
		picture.finish(o.term, result.Engine)
		switch {
		case errors.Is(err, engine.ErrUnavailable):
			return fmt.Errorf("%w; the default engine and flags work without it", err)
		case result.Link == run.Lost && !o.req.Write.DryRun:
			return fmt.Errorf("%w; finished files are in place, and running again does the rest", err)
		}
		return err
	})
}

func (o *options) syncSeveral(c *cli.Context) error {
	var sinks []event.Sink
	dests, said := o.req.Dests, &saidOnce{}
	for _, dest := range dests {
		sinks = append(sinks, said.filter(o.changes(dest.String())))
	}
	hooks := run.Hooks{ForDest: func(i int) event.Sink { return sinks[i] }, Ended: func(i int, err error) {
		if err != nil && c.Err() == nil { // at once, so that the user can start again
			o.term.failure(fmt.Errorf("not copied to %s: %w", text.Quote(dests[i].String()), err))
		}
	}}
	return o.run(c.Context, "syncing", hooks, func(all run.Result, err error) error {
		if err != nil {
			return err
		}
		if manifest := o.req.Write.Manifest; manifest != "" && !all.Each[0].Began {
			o.term.warning(wording.Sentence(problem.At(problem.ManifestNotWritten, string(manifest))))
		}
		for i, result := range all.Each {
			if !result.Began {
				result.Engine = "none"
			}
			o.printSummary(c, result, dests[i].String())
		}
		return nil
	})
}

// saidOnce keeps the runs from repeating each other about the source.
type saidOnce struct{ messages sync.Map }

func (s *saidOnce) isNew(message string) bool {
	_, said := s.messages.LoadOrStore(message, true)
	return !said
}

func (s *saidOnce) filter(sink event.Sink) event.Sink {
	filtered := sink
	filtered.Failure = func(err error) {
		if s.isNew(wording.Error(err).Error()) {
			sink.Failure(err)
		}
	}
	filtered.Warning = func(p *problem.Problem) {
		if s.isNew(wording.Sentence(p)) {
			sink.Warn(p)
		}
	}
	return filtered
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

func (o *options) summaryOf(c *cli.Context, result *run.Result, dest string) syncSummary {
	s := &result.Summary
	return syncSummary{
		summaryHead{"summary", c.Command.Name, s.Files, s.Bytes, s.Failed, s.Data}, result.Engine, result.Took.Milliseconds(), o.req.Write.DryRun,
		s.Unchanged, s.Replaced, s.Deleted, s.Linked, s.Verified, s.Vanished, s.Grown, s.Moved, s.Reused, trafficOf(result), dest,
	}
}

func (o *options) printSummary(c *cli.Context, result run.Result, dest string) {
	summary := o.summaryOf(c, &result, dest)
	o.term.log.add(summary.Text())
	if o.printsSummary() {
		o.term.printResult(summary)
	}
}

func describeWorkers(w event.Workers) string {
	if w.Fewest == w.Most {
		return fmt.Sprintf("workers               %d", w.Last)
	}
	return fmt.Sprintf("workers               %d at first, %d at the end; tried from %d to %d", w.First, w.Last, w.Fewest, w.Most)
}
