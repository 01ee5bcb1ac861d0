package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	"ringsync/internal/core/job"
	"ringsync/internal/core/source"
	"ringsync/internal/front/progress"
	"ringsync/internal/front/wording"
	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/remote/ssh"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// With --also, each destination has a run of its own. They go on at once, and share only their reading of the source.

const maxAlso = 7

func (f *syncFlags) alsoFlag() cli.Flag {
	return repeatedFlag("Running:", "also", "copy to `DST2` as well, and read SRC once; may be repeated", func(dest string) { f.also = append(f.also, dest) })
}

func (f *syncFlags) readAlso(c *cli.Context, first ends) (others []ends, err error) {
	switch {
	case len(f.also) == 0:
		return nil, nil
	case len(f.also) > maxAlso:
		return nil, fmt.Errorf("--also may be given at most %d times", maxAlso)
	case first.pulls:
		return nil, errors.New("--also needs a local source; copy to one destination, and from there to the others")
	case c.IsSet("backup-dir") && startsAtTop(c.String("backup-dir")):
		return nil, errors.New("with --also, --backup-dir must be relative, so that each destination has its own")
	}
	for _, given := range f.also {
		other := ends{source: first.source}
		if other.host, other.dest, err = ssh.Split(given); err != nil {
			return nil, err
		}
		if other.host != nil && other.host.Spelled == given {
			return nil, fmt.Errorf("--also %s has no path; for the home, write %s", text.Quote(given), text.Quote(given+"~"))
		}
		others = append(others, other)
	}
	if err := conflicts(c, [2]string{"also", "io-stats"}, [2]string{"also", "trace"}, [2]string{"also", "timeline"}); err != nil {
		return nil, err
	}
	all := append([]ends{first}, others...)
	for _, e := range all {
		if e.host != nil {
			f.hosts = append(f.hosts, e.host.Name)
		}
	}
	return others, checkApart(all, c.String("backup-dir"), c.String("manifest"))
}

// checkApart refuses runs that would write to one place. Over SSH, the lock sees to that.
func checkApart(all []ends, backups, manifest string) error {
	type written struct {
		run            int
		spelled, where string
	}
	var places []written
	for run, e := range all {
		paths := []string{e.dest}
		if backups != "" {
			paths = append(paths, fsx.Under(e.dest, backups))
		}
		if manifest != "" && run == 0 {
			paths = append(paths, manifest)
		}
		for _, path := range paths {
			if where, err := operand.Real(path); err == nil && e.host == nil { // the run itself reports a bad path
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

// mountsFor leaves out the mounts that are required on another destination's machine.
func (f *syncFlags) mountsFor(e ends) []string {
	return slices.DeleteFunc(slices.Clone(f.requireMounts), func(path string) bool {
		host, _, _ := ssh.Split(path)
		isOwn := host == nil || e.host != nil && host.Name == e.host.Name
		return !isOwn && slices.Contains(f.hosts, host.Name)
	})
}

// addRuns gives the first run, whose reach has not been read yet, one like it for each other destination.
func (f *syncFlags) addRuns(c *cli.Context, first *syncRun, others []ends) (err error) {
	if len(others) == 0 {
		return nil
	}
	first.spec.Copying.OtherRuns, first.env.Shared = len(others), source.NewShared(1+len(others))
	for i, e := range others {
		run := &syncRun{ends: e, spec: first.spec, env: first.env, label: f.also[i]}
		paths := &run.spec.Paths
		paths.Snapshots = slices.Clone(paths.Snapshots)
		// The first run writes the manifest. The others need an earlier one only to notice a damaged source.
		if _, err := os.Stat(paths.Manifest); err != nil || e.host != nil || first.ends.host != nil {
			paths.Manifest = ""
		}
		run.spec.KeepsManifest, run.spec.Keep = true, nil
		if log := c.String("log-file"); log != "" {
			if run.spec.Keep, err = placeLog(log, e, ""); err != nil {
				return fmt.Errorf("--log-file %s: %w", text.Quote(log), err)
			}
		}
		if err := f.readReach(c, run); err != nil {
			return err
		}
		first.others = append(first.others, run)
	}
	first.label = c.Args().Get(1)
	return nil
}

type outcome struct {
	result job.Result
	err    error
	took   time.Duration
}

// runSeveral is given the first run, which has begun.
func runSeveral(c *cli.Context, term *terminal, first *syncRun) error {
	runs, shown, stopProgress := append([]*syncRun{first}, first.others...), first.env.Sink.Meter, first.stopProgress
	outcomes, said := make([]outcome, len(runs)), &saidOnce{}
	slowest := &progress.Slowest{Shown: shown}
	var running sync.WaitGroup
	start := time.Now()
	for _, run := range runs {
		run.spec.Copying.Jobs, run.env.Confirm, run.stopProgress = first.spec.Copying.Jobs, first.env.Confirm, func() {}
		run.env.Sink = said.filter(term.log.listen(run.newSink(c, term), run.label))
		run.env.Sink.Meter = slowest.Add()
	}
	stopShowing := slowest.Start()
	for i, run := range runs {
		running.Go(func() {
			o := &outcomes[i]
			o.result, o.err = run.once(c.Context)
			o.took = time.Since(start)
			slowest.Remove(run.env.Sink.Meter)
			if o.err != nil && c.Err() == nil { // at once, so that the user can start again
				term.failure(fmt.Errorf("not copied to %s: %w", text.Quote(run.label), o.err))
			}
		})
	}
	running.Wait()
	stopShowing()
	stopProgress()
	return endSeveral(c, term, runs, outcomes)
}

func endSeveral(c *cli.Context, term *terminal, runs []*syncRun, outcomes []outcome) (err error) {
	if !slices.ContainsFunc(outcomes, func(o outcome) bool { return o.result.Engine != "" }) {
		return errors.New("no destination could be used, so nothing was changed")
	}
	for i, o := range outcomes {
		if o.err != nil && c.Err() == nil {
			o.result.Summary.Failed++
		}
		if i == 0 && o.result.Engine == "" && c.IsSet("manifest") {
			term.warning(wording.Sentence(problem.At(problem.ManifestNotWritten, c.String("manifest"))))
		}
		if o.result.Engine == "" {
			o.result.Engine = "none"
		}
		runs[i].printSummary(c, term, o.result, o.took)
		if o.result.Summary.Failed > 0 {
			err = errFailures
		}
	}
	return err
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
