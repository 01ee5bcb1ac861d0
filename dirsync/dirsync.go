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
	"ringsync/internal/model/plan"
	"ringsync/internal/request"
	"ringsync/internal/run"
	"ringsync/internal/tree/filter"
	"ringsync/internal/tree/mistakes"
)

// Options are the common flags of "ringsync sync". The zero value keeps all
// metadata, and deletes nothing.
type Options struct {
	// Rules choose entries. Each is a pattern after "+ " to include or "- " to
	// exclude; one with neither excludes. The first that matches decides, and
	// what is excluded is not deleted either. An exclude that is plainly misspelt is refused.
	Rules []string
	// OneFileSystem does not enter other mounts.
	OneFileSystem bool

	// Checksum compares content instead of times.
	Checksum bool
	// Overwrite goes on at a conflict, such as a file that someone saved in the destination. Without
	// it or a BackupDir, both sides stay, and the entry fails.
	Overwrite bool
	// Delete removes what the source lacks. A run that looks like a mistake,
	// such as one from an empty source, is refused unless ForceDelete is set too.
	Delete, ForceDelete bool
	// ForgetDisks is the mount points whose disks are gone for good. Any other disk
	// that belongs at, above or inside a tree, and is not mounted, fails the run.
	ForgetDisks []string
	// BackupDir keeps what is overwritten or deleted, and LinkDest offers unchanged
	// files to link to. Unless they are absolute, both are relative to the destination.
	BackupDir, LinkDest string
	// AdoptDst gives a destination that was there before the source's owner and mode.
	AdoptDst bool

	// DryRun reports what would be done, and changes nothing.
	DryRun bool
	// A sync succeeds only once its changes would survive a power cut. Fsync also flushes the
	// files that were there already. Verify does too, and reads every file back from the device.
	Fsync, Verify bool
	// NoFsync does not wait for the disk, unless Fsync or Verify is set. It is for scratch copies.
	NoFsync bool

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
	if opts.ForceDelete && !opts.Delete {
		return Summary{}, errors.New("the option ForceDelete needs Delete")
	}
	req := opts.request(src, dst)
	trees := mistakes.FindTrees(mistakes.Operand{Path: src}, mistakes.Operand{Path: dst})
	if _, err := req.Select.TakeRules(ctx, opts.rules(), trees); err != nil {
		return Summary{}, err
	}
	var firstFailure error
	result, err := run.Run(ctx, req, run.Hooks{Sink: newSink(opts.OnEvent, &firstFailure), OpenEngine: opts.NewEngine})
	s := &result.Summary
	summary := Summary{Files: s.Files, Bytes: s.Bytes, Unchanged: s.Unchanged, Deleted: s.Deleted, Linked: s.Linked, Failed: s.Failed}
	if len(s.Engines) > 0 {
		summary.Engine = result.Engine
	}
	if firstFailure != nil {
		err = cmp.Or(err, fmt.Errorf("%w; the first: %w", ErrIncomplete, firstFailure))
	}
	return summary, err
}

func (o *Options) rules() []mistakes.Rule {
	rules := make([]mistakes.Rule, len(o.Rules))
	for i, line := range o.Rules {
		rules[i].Origin = "Rules"
		rules[i].Pattern, rules[i].Include = filter.ReadTyped(line, false)
	}
	return rules
}

func (o *Options) request(src, dst string) request.Request {
	req := request.Request{
		Sources: []request.Location{request.Local(src)}, Dests: []request.Location{request.Local(dst)},
		GoneDisks: o.ForgetDisks,
		Select:    request.Selection{OneFileSystem: o.OneFileSystem},
		Policy:    plan.Policy{Compare: plan.Comparison{ReadBack: o.Verify}, Existing: plan.Existing{Overwrite: o.Overwrite}},
		Write:     request.Writing{BackupDir: request.Path(o.BackupDir), DryRun: o.DryRun, FlushKept: o.Fsync, NoFlush: o.NoFsync},
		Copy:      request.Copying{Jobs: o.Jobs},
	}
	req.Write.Root.Adopt = o.AdoptDst
	if o.LinkDest != "" {
		req.Write.LinkDests = []request.Path{request.Path(o.LinkDest)}
	}
	if o.Checksum {
		req.Policy.Compare.Method = plan.ByContent
	}
	if o.Delete {
		req.Policy.Delete = plan.Deletion{When: plan.After, Force: o.ForceDelete}
	}
	return req
}
