// Package bench times ringsync's engines and other copy tools side by side.
// Every contender is a process of its own, and every copy is checked.
package bench

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"ringsync/internal/bench/slowmount"
	"ringsync/internal/bench/sshlab"
	"ringsync/internal/bench/workload"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/verify"
)

// Options say what to measure.
type Options struct {
	Program    string // the absolute path of the ringsync to time
	Tree       string // the user's own tree, which is only read
	ScratchIn  string // where the scratch directory is made
	Cases      []Case
	Only       []string // names of contenders or of their groups; empty for all
	Also       []string // absolute paths of other builds of ringsync, which always run
	Runs       int
	DropCaches bool          // for cold runs, drop the whole machine's caches
	Delay      time.Duration // the round trip in the remote modes
	// Progress is told what is going on, and what is left out and why.
	Progress func(message string)
}

// session is one call of Run or CountSyscalls.
type session struct {
	Options
	ctx     context.Context
	scratch *scratch
	slow    *slowmount.Mount // shows the scratch directory; only for the mode Slow
	ssh     *sshlab.Server   // only for the remote modes
}

func newSession(ctx context.Context, opts Options) (_ *session, err error) {
	s := &session{Options: opts, ctx: ctx}
	s.scratch, err = newScratch(opts.ScratchIn, opts.Tree)
	return s, err
}

// Run measures, and removes all that it wrote.
func Run(ctx context.Context, opts Options) (report Report, err error) {
	if err := checkNames(opts.Only, opts.modes()); err != nil {
		return report, err
	}
	s, err := newSession(ctx, opts)
	if err != nil {
		return report, err
	}
	defer s.scratch.remove(s.Progress)
	if err := s.checkModes(); err != nil {
		return report, err
	}
	if s.measures(Slow) || s.measures(SlowSource) {
		if s.slow, err = slowmount.New("/proc/self/exe", s.scratch.dir, s.scratch.fresh()); err != nil {
			return report, fmt.Errorf("the mode %s: %w", Slow, err)
		}
		defer s.unmount() // before the scratch directory is removed
	}
	if s.UsesSSH() {
		if err := s.startSSH(); err != nil {
			return report, fmt.Errorf("the remote modes: %w", err)
		}
		defer s.stopSSH()
	}
	report = s.newReport()
	tables := make([]Table, len(s.Cases)) // in the order asked for, though each tree is made only once
	err = s.eachTree(func(t tree) error {
		for i, c := range s.Cases {
			if c.Workload != t.workload {
				continue
			}
			table, err := s.measure(t, c.Mode)
			if err != nil {
				return err
			}
			tables[i] = table
		}
		return nil
	})
	report.Tables = slices.DeleteFunc(tables, func(t Table) bool { return len(t.Rows) == 0 })
	return report, err
}

// checkModes refuses modes that would not measure what they say.
func (s *session) checkModes() error {
	if s.measures(UnchangedCold) && !s.DropCaches {
		return fmt.Errorf("the mode %s needs --drop-caches, as root: nothing else takes directories and inodes out of the cache", UnchangedCold)
	}
	if slices.ContainsFunc(s.modes(), Mode.isCold) {
		if err := s.checkCold(); err != nil {
			return err
		}
	}
	if s.measures(SlowSource) && s.Tree != "" {
		return fmt.Errorf("the mode %s needs a workload, since the slow mount shows only the scratch directory", SlowSource)
	}
	inMemory := fsx.FilesystemOf(s.scratch.fd).IsMemory()
	switch {
	case inMemory && s.measures(Busy):
		return fmt.Errorf("%s is in memory (tmpfs), so there is nothing to flush; name a disk with --scratch", text.Quote(s.ScratchIn))
	case inMemory && (s.measures(UnchangedCold) || s.measures(Verify) || s.measures(SnapshotCheck)):
		return fmt.Errorf("%s is in memory (tmpfs), so a copy there cannot be cold; name a disk with --scratch", text.Quote(s.ScratchIn))
	}
	return nil
}

func (s *session) unmount() {
	if err := s.slow.Close(); err != nil {
		s.Progress("could not unmount the slow filesystem: " + text.Error(err))
	}
}

func (s *session) eachTree(use func(tree) error) error {
	if s.Tree != "" {
		t, err := examine(s.ctx, text.Quote(s.Tree), s.Tree)
		if err == nil {
			err = s.scratch.checkRoom(t.needs())
		}
		if err != nil {
			return err
		}
		return use(t)
	}
	for _, name := range s.workloads() {
		t, err := s.generate(name)
		if err == nil {
			err = use(t)
		}
		if err != nil {
			return err
		}
		s.scratch.freeCopy(s.ctx, t.path)
	}
	return nil
}

func (s *session) generate(name string) (tree, error) {
	files, err := workload.Plan(name)
	if err != nil {
		return tree{}, err
	}
	planned := tree{entries: int64(len(files))}
	for _, f := range files {
		planned.bytes += f.Size
	}
	if err := s.scratch.checkRoom(2 * planned.needs()); err != nil {
		return tree{}, err
	}
	s.Progress("making the " + name + " tree")
	path := s.scratch.fresh()
	if err := workload.Write(s.ctx, path, files); err != nil {
		return tree{}, err
	}
	t, err := examine(s.ctx, name, path)
	t.workload = name
	return t, err
}

// measure runs every contender once a round, in a new order each time, so
// that changes in the machine's speed affect them all equally.
func (s *session) measure(t tree, mode Mode) (Table, error) {
	table := Table{Workload: t.name, Mode: mode, Files: t.files, Bytes: t.bytes, described: workload.Describe(t.workload)}
	if mode.isRemote() {
		table.DelaySeconds = new(s.Delay.Seconds())
	}
	if err := s.checkOlder(t, mode); err != nil {
		return table, err
	}
	chosen := s.contenders(mode)
	samples, failures := map[string][]sample{}, map[string]error{}
	existing := ""
	if mode.needsCopy() && len(chosen) > 0 {
		existing = s.scratch.fresh()
		defer s.scratch.freeCopy(s.ctx, existing)
		if _, err := s.timeCommand([]string{s.Program, "sync", t.path, existing}, false); err != nil {
			return table, err
		}
	}
	if !mode.isCold() {
		if err := s.warm(t.path, existing); err != nil {
			return table, err
		}
	}

	take, nextRound := func(c contender) (sample, error) { return s.sample(t, mode, c, existing) }, func() error { return nil }
	if mode.isSnapshot() {
		series, err := s.startSeries(t, mode, len(chosen))
		if err != nil {
			return table, err
		}
		defer series.free()
		for _, c := range chosen {
			failures[c.name] = series.begin(c)
		}
		take, nextRound = series.sample, series.nextRound
	}

	for round := range s.Runs {
		s.Progress(fmt.Sprintf("%s, %s: round %d of %d", t.name, mode, round+1, s.Runs))
		if err := nextRound(); err != nil {
			return table, err
		}
		for _, i := range rand.Perm(len(chosen)) {
			if name := chosen[i].name; failures[name] == nil {
				got, err := take(chosen[i])
				samples[name], failures[name] = append(samples[name], got), err
			}
			if err := s.ctx.Err(); err != nil {
				return table, err
			}
		}
	}
	for _, c := range chosen {
		table.add(c, samples[c.name], failures[c.name])
	}
	table.computeRatios()
	return table, nil
}

func (s *session) sample(t tree, mode Mode, c contender, existing string) (sample, error) {
	dest := existing
	if dest == "" {
		dest = s.scratch.fresh()
		defer s.scratch.freeCopy(s.ctx, dest)
	}
	if mode.startsOlder() {
		if err := s.makeOlder(t, mode, dest); err != nil {
			return sample{}, fmt.Errorf("making the older copy: %w", err)
		}
	}
	if err := s.prepare(t, mode, existing); err != nil {
		return sample{}, err
	}
	if mode == Busy {
		other := s.scratch.fresh()
		defer os.Remove(other) //nolint:errcheck // it goes with the scratch directory
		if err := s.leaveUnwritten(other); err != nil {
			return sample{}, err
		}
	}
	thenFlush := mode.writes() && !c.flushes()
	source, target := t.path, dest
	if mode == SlowSource {
		source = filepath.Join(s.slow.Dir, filepath.Base(source))
	}
	if mode == Slow { // only the contender goes through the mount; checking and freeing need not wait
		target = filepath.Join(s.slow.Dir, filepath.Base(dest))
	}
	var got sample
	var err error
	if mode.isRemote() {
		got, err = s.timeRemote(c, mode, t.path, target, thenFlush)
	} else {
		got, err = s.timeCommand(c.command(source, target), thenFlush)
	}
	if c.name == twoCopies {
		defer s.scratch.freeCopy(s.ctx, dest+secondCopy)
		err = cmp.Or(err, check(s.ctx, t.path, dest+secondCopy))
	}
	if err != nil || mode == Verify || mode == Hash {
		return got, err
	}
	return got, check(s.ctx, t.path, dest)
}

func check(ctx context.Context, src, dest string) error {
	var first error
	_, err := verify.Trees(ctx, src, dest, verify.Options{Cached: true}, func(f verify.Finding) {
		if first == nil && f.Err != nil {
			first = f.Err
		} else if first == nil {
			first = fmt.Errorf("its copy is wrong: %s %s", f.Kind, text.Quote(filepath.Clean(f.Path)))
		}
	})
	if err != nil {
		return err
	}
	return first
}
