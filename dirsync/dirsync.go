// Package dirsync makes one directory tree a copy of another, as the command
// "ringsync sync" does, and with the same guarantees and guards.
//
// The source is never written to, and a real name always holds a whole file.
package dirsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"ringsync/engine"
	"ringsync/internal/core/job"
	"ringsync/internal/core/preflight"
	"ringsync/internal/front/wording"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/text"
	"ringsync/internal/tree/filter"
)

// Options are the common flags of "ringsync sync". The zero value keeps all
// metadata, and deletes nothing.
type Options struct {
	// Rules choose entries. Each is a pattern after "+ " to include or "- " to
	// exclude; one with neither excludes. The first that matches decides, and
	// what is excluded is not deleted either.
	Rules []string
	// OneFileSystem does not enter other mounts.
	OneFileSystem bool

	// Checksum compares content instead of times.
	Checksum bool
	// Delete removes what the source lacks. A run that looks like a mistake,
	// such as one from an empty source, is refused unless ForceDelete is set too.
	Delete, ForceDelete bool
	// BackupDir keeps what is overwritten or deleted, and LinkDest offers unchanged
	// files to link to. Unless they are absolute, both are relative to the destination.
	BackupDir, LinkDest string

	// DryRun reports what would be done, and changes nothing.
	DryRun bool
	// Fsync succeeds only once everything would survive a power cut. Verify
	// does too, and reads every file back from the device.
	Fsync, Verify bool

	// Jobs is the number of workers, up to 256; 0 picks a default.
	Jobs int
	// NewEngine, if set, supplies the engines that move the bytes. Each worker
	// that has a file to copy calls it once, and closes the result, on its own
	// goroutine. Package enginetest checks an engine.
	NewEngine func(engine.Options) (engine.Engine, error)

	// OnEvent, if set, is told what happens, one call at a time. The run waits for it.
	OnEvent func(Event)
}

// Summary counts what a run did, or in a dry run, would do.
type Summary struct {
	// Files and Bytes count the regular files whose content was written, and
	// Unchanged those whose content was left.
	Files, Bytes, Unchanged int64
	// Deleted and Failed count entries of any type, and Linked the hard links that were made.
	Deleted, Linked, Failed int64
	// Engine names what moved the bytes. Several names are joined by "+".
	Engine string
}

// ErrIncomplete is matched by the error of a run in which some entries failed.
var ErrIncomplete = errors.New("some entries failed")

// Run fills dst with what is in src, which is a directory or one file. dst is
// made if it is missing, but its parent is not.
//
// The error is nil only if every entry was done. It matches ErrIncomplete, and
// the first failure, if some failed and the rest went on. It is ctx's if that
// ended the run, after cleaning up. Any other says why nothing was changed.
func Run(ctx context.Context, src, dst string, opts Options) (Summary, error) {
	spec, env, err := opts.describe()
	if err != nil {
		return Summary{}, err
	}
	var firstFailure error
	env.Sink = newSink(opts.OnEvent, &firstFailure)
	if err := job.SetOperands(&spec, &env, src, dst); err != nil {
		return Summary{}, wording.Error(err)
	}

	result, err := job.Run(ctx, spec, env)
	s := &result.Summary
	summary := Summary{Files: s.Files, Bytes: s.Bytes, Unchanged: s.Unchanged, Deleted: s.Deleted, Linked: s.Linked, Failed: s.Failed}
	if len(s.Engines) > 0 {
		summary.Engine = result.Engine
	}
	if firstFailure != nil {
		err = cmp.Or(err, fmt.Errorf("%w; the first: %w", ErrIncomplete, firstFailure))
	}
	return summary, wording.Error(err)
}

func (o *Options) describe() (spec job.Spec, env job.Env, err error) {
	if o.Jobs < 0 || o.Jobs > job.MaxJobs {
		return spec, env, fmt.Errorf("the number of jobs must be from 0 to %d", job.MaxJobs)
	}
	if o.ForceDelete && !o.Delete {
		return spec, env, errors.New("the option ForceDelete needs Delete")
	}
	spec = job.Spec{Paths: preflight.Paths{BackupDir: o.BackupDir}, Copying: job.Copying{Jobs: o.Jobs}, DryRun: o.DryRun, Flush: o.Fsync}
	spec.Policy.Compare.ReadBack = o.Verify
	if o.LinkDest != "" {
		spec.Paths.Snapshots = []string{o.LinkDest}
	}
	if o.Checksum {
		spec.Policy.Compare.Method = plan.ByContent
	}
	if o.Delete {
		spec.Policy.Delete = plan.Deletion{When: plan.After, Force: o.ForceDelete}
	}

	env.OpenEngine, env.Select.OneFileSystem = o.NewEngine, o.OneFileSystem
	if len(o.Rules) == 0 {
		return spec, env, nil
	}
	rules := &filter.Rules{}
	env.Select.Filter, env.Spare = rules, rules
	for _, rule := range o.Rules {
		if err := rules.AddPattern(filter.ReadTyped(rule, false)); err != nil {
			return spec, env, fmt.Errorf("rule %s: %w", text.Quote(rule), err)
		}
	}
	return spec, env, nil
}
