// Package verify checks a copy against its source, or against a manifest, by
// the xxh3-128 hash of every file. It shares no copying code with sync, and
// reads each file to its real end, holes included.
package verify

import (
	"context"
	"errors"
	"sync"

	"ringsync/internal/fsx"
	"ringsync/internal/problem"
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
}

func (o Options) warn(message string) {
	if o.Warn != nil {
		o.Warn(message)
	}
}

// descriptorsPerJob is two directories, a file or a third directory, and two to open those with.
const descriptorsPerJob = 5

func (o Options) jobs() int { return fsx.FitJobs(o.Jobs, descriptorsPerJob) }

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
func (s Summary) OK() bool { return s.Differing+s.Missing+s.Extra+s.Failed == 0 }

// findings gathers the results of all goroutines, and reports one at a time.
type findings struct {
	mu      sync.Mutex
	summary Summary
	report  func(Finding)
}

func (f *findings) matched(bytes int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.summary.Files++
	f.summary.Bytes += bytes
}

func (f *findings) add(finding Finding) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch finding.Kind {
	case Differs:
		f.summary.Differing++
	case Missing:
		f.summary.Missing++
	case Extra:
		f.summary.Extra++
	case Failed:
		f.summary.Failed++
	}
	if f.report != nil {
		f.report(finding)
	}
}

func (f *findings) differs(path, detail string) {
	f.add(Finding{Kind: Differs, Path: path, Detail: detail})
}

func (f *findings) fail(op, path string, err error) {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return
	}
	f.add(Finding{Kind: Failed, Err: problem.Entry(op, path, err)})
}

func inParallel(jobs int, work func()) {
	var group sync.WaitGroup
	for range jobs {
		group.Go(work)
	}
	group.Wait()
}
