// Package verify checks a copy against its source, or against a manifest, by
// the hash of every file. It shares no copying code with sync, and
// reads each file from its device, to its real end. It skips holes only where they cannot hide data.
package verify

import (
	"context"
	"io"

	"ringsync/internal/op/compare"
)

// These are described by "go doc -all ringsync/internal/op/compare".
type (
	// Options say what to compare and how: Select, Strict, Cached, Jobs, Progress, Warn and Hash.
	Options = compare.Options
	// A Finding is one entry that is not as it should be. It has a Kind, and a Path and Detail, or for Failed an Err.
	Finding = compare.Finding
	// Kind is what is wrong with an entry.
	Kind = compare.Kind
	// Summary counts the Files and Bytes that matched, and the findings: Differing, Missing, Extra and Failed. OK reports that there are none.
	Summary = compare.Summary
)

// The kinds of finding.
const (
	Differs = compare.Differs
	Missing = compare.Missing
	Extra   = compare.Extra
	Failed  = compare.Failed // it could not be checked
)

// Trees compares dst with src, which is a directory or one file: the type of
// each entry, link targets, device numbers and content. Findings go to report,
// one call at a time; it may be nil.
//
// The error is for a comparison that could not start, or that ctx cut short.
// It cannot start if dst is src itself, or is a selected directory inside src.
func Trees(ctx context.Context, src, dst string, opts Options, report func(Finding)) (Summary, error) {
	return compare.Trees(ctx, src, dst, opts, report)
}

// Manifest checks the files in dir against the hashes that list holds, as
// written by ringsync, by sha256sum and its like, or for a BagIt bag. With Strict,
// a regular file that the manifest lacks is a finding too. report may be nil.
//
// A damaged line is a finding that gives its number, and the other lines are
// still checked. If the first entry is damaged, that is an error instead: the
// file is probably not a manifest.
func Manifest(ctx context.Context, list io.Reader, dir string, opts Options, report func(Finding)) (Summary, error) {
	return compare.Manifest(ctx, list, dir, opts, report)
}
