package compare

import (
	"context"
	"errors"
	"sync"

	"ringsync/internal/model/problem"
)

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
	Data                              int64 // of Bytes, those that were not holes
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

func (f *findings) matched(bytes, data int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.summary.Files++
	f.summary.Bytes += bytes
	f.summary.Data += data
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
