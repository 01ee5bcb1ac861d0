// Package verify checks a copy against its source, or against a manifest, by
// the hash of every file. It shares no copying code with sync, and
// reads each file to its real end, holes included.
package verify

import (
	"context"
	"io"

	"ringsync/internal/op/compare"
	"ringsync/walk"
)

// Options say what to compare and how.
type Options struct {
	// Select limits the comparison, as it limits a sync.
	Select walk.Options
	// Strict also finds extra entries and differences in metadata.
	Strict bool
	// Direct reads from the device instead of the page cache.
	Direct bool
	// Jobs is the number of files read at once; 0 picks a default.
	Jobs int
	// Progress, if set, is called from any goroutine with more files and bytes
	// that match. The calls add up to the Summary's Files and Bytes. A large file
	// is reported while it is read, so if it turns out not to match, one call
	// takes its bytes back with a negative count.
	Progress func(files, bytes int64)
	// Warn, if set, is told why a comparison with no findings may prove less than
	// it seems to: for example, because the source is empty.
	Warn func(message string)
	// Hash, if set, is the hash that a manifest must have: xxh128, sha256, sha1, md5
	// or blake3. Only MD5 lines without a tag need it. Trees ignores it.
	Hash string
}

// Kind is what is wrong with an entry.
type Kind string

// The kinds of finding.
const (
	Differs Kind = "differs"
	Missing Kind = "missing"
	Extra   Kind = "extra"
	Failed  Kind = "failed" // it could not be checked
)

// A Finding is one entry that is not as it should be.
type Finding struct {
	Kind Kind
	// Path is relative to the root of the copy. It is empty for Failed.
	Path string
	// Detail says what differs, for people.
	Detail string
	// Err says what could not be read, for Failed.
	Err error
}

// Summary counts the regular files whose content matched, and the findings.
type Summary struct {
	Files, Bytes                      int64
	Differing, Missing, Extra, Failed int64
}

// OK reports that nothing was found.
func (s Summary) OK() bool { return compare.Summary(s).OK() }

// Trees compares dst with src, which is a directory or one file: the type of
// each entry, link targets, device numbers and content. Findings go to report,
// one call at a time; it may be nil.
//
// The error is for a comparison that could not start, or that ctx cut short.
// It cannot start if dst is src itself, or is a selected directory inside src.
func Trees(ctx context.Context, src, dst string, opts Options, report func(Finding)) (Summary, error) {
	summary, err := compare.Trees(ctx, src, dst, compare.Options(opts), relay(report))
	return Summary(summary), err
}

// Manifest checks the files in dir against the hashes that list holds, as
// written by ringsync, xxh128sum, sha256sum, sha1sum, md5sum or b3sum. With Strict,
// a regular file that the manifest lacks is a finding too. report may be nil.
//
// A damaged line is a finding that gives its number, and the other lines are
// still checked. If the first entry is damaged, that is an error instead: the
// file is probably not a manifest.
func Manifest(ctx context.Context, list io.Reader, dir string, opts Options, report func(Finding)) (Summary, error) {
	summary, err := compare.Manifest(ctx, list, dir, compare.Options(opts), relay(report))
	return Summary(summary), err
}

// relay converts findings. Aliases would spare that, but would hide the fields from the documentation.
func relay(report func(Finding)) func(compare.Finding) {
	if report == nil {
		return nil
	}
	return func(f compare.Finding) {
		report(Finding{Kind: Kind(f.Kind), Path: f.Path, Detail: f.Detail, Err: f.Err})
	}
}
