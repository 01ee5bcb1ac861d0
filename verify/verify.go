// Package verify checks a copy against its source, or against a manifest, by
// the xxh3-128 hash of every file. It shares no copying code with sync, and
// reads each file to its real end, holes included.
package verify

import (
	"context"
	"errors"
	"sync"

	"ringsync/internal/digest"
	"ringsync/internal/fsx"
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
	// Progress, if set, is told from any goroutine of further files and bytes checked.
	Progress func(files, bytes int64)
}

// newHasher returns a reader for which each byte read is 1/sides of a byte checked.
func (o Options) newHasher(sides int) digest.Reader {
	if o.Progress == nil {
		return digest.Reader{}
	}
	return digest.Reader{OnRead: func(bytes int) { o.Progress(0, int64(bytes/sides)) }}
}

func (o Options) countFile() {
	if o.Progress != nil {
		o.Progress(1, 0)
	}
}

// descriptorsPerJob is two directories, a file, and one to spare for opening them.
const descriptorsPerJob = 4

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
	// Path leads from the root of the copy. It is empty for Failed.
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
	f.report(finding)
}

func (f *findings) differs(path, detail string) {
	f.add(Finding{Kind: Differs, Path: path, Detail: detail})
}

func (f *findings) fail(op, path string, err error) {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return
	}
	f.add(Finding{Kind: Failed, Err: fsx.PathError(op, path, err)})
}

func inParallel(jobs int, work func()) {
	var group sync.WaitGroup
	for range jobs {
		group.Go(work)
	}
	group.Wait()
}
