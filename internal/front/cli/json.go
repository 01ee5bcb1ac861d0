package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"unicode/utf8"

	"ringsync/internal/model/event"
	"ringsync/internal/model/text"
	"ringsync/internal/run"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/wording"
)

// docs/dev/json.md describes the fields in this file.

// record is any line but a summary.
type record struct {
	Type    string `json:"type"`
	Action  string `json:"action,omitempty"`
	Finding string `json:"finding,omitempty"`
	Op      string `json:"op,omitempty"`

	Path         string `json:"path,omitempty"`
	PathBase64   []byte `json:"path_base64,omitempty"`
	Directory    bool   `json:"directory,omitempty"`
	Target       string `json:"target,omitempty"`
	TargetBase64 []byte `json:"target_base64,omitempty"`

	Message string `json:"message,omitempty"`

	Dest   string   `json:"dest,omitempty"`
	Reason string   `json:"reason,omitempty"`
	Fields []string `json:"fields,omitempty"`
}

type summaryHead struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Files   int64  `json:"files"`
	Bytes   int64  `json:"bytes"`
	Failed  int64  `json:"failed"`
	data    int64  // of Bytes, those that count for the speed
}

// traffic is the bytes that crossed a connection.
type traffic struct {
	Sent     int64 `json:"sent"`
	Received int64 `json:"received"`
}

func trafficOf(result *run.Result) traffic { return traffic{result.Sent, result.Received} }

type syncSummary struct {
	summaryHead
	Engine    string `json:"engine"`
	Millis    int64  `json:"ms"`
	DryRun    bool   `json:"dry_run"`
	Unchanged int64  `json:"unchanged"`
	Replaced  int64  `json:"replaced"`
	Deleted   int64  `json:"deleted"`
	Linked    int64  `json:"linked"`
	Verified  int64  `json:"verified"`
	Vanished  int64  `json:"vanished"`
	Grown     int64  `json:"grown"`
	Moved     int64  `json:"moved"`
	Reused    int64  `json:"reused"`
	traffic
	Dest string `json:"dest,omitempty"`
}

type verifySummary struct {
	summaryHead
	Millis    int64 `json:"ms"`
	Differing int64 `json:"differing"`
	Missing   int64 `json:"missing"`
	Extra     int64 `json:"extra"`
	traffic
}

type scanSummary struct {
	summaryHead
	Dirs     int64 `json:"dirs"`
	Symlinks int64 `json:"symlinks"`
	Special  int64 `json:"special"`
}

// Text returns the line for people.
func (s syncSummary) Text() string {
	verb := "synced"
	if s.DryRun {
		verb = "would sync"
	}
	dest := ""
	if s.Dest != "" {
		dest = " dest=" + text.Quote(s.Dest)
	}
	return fmt.Sprintf("%s %d files %d bytes engine=%s ms=%d", verb, s.Files, s.Bytes, s.Engine, s.Millis) + nonZero(
		count{"unchanged", s.Unchanged}, count{"replaced", s.Replaced}, count{"deleted", s.Deleted}, count{"linked", s.Linked},
		count{"verified", s.Verified}, count{"vanished", s.Vanished}, count{"grown", s.Grown}, count{"failed", s.Failed},
		count{"moved", s.Moved}, count{"reused", s.Reused}, count{"sent", s.Sent}, count{"received", s.Received}) + dest
}

// Text returns the line for people.
func (s verifySummary) Text() string {
	return fmt.Sprintf("verified %d files %d bytes ms=%d", s.Files, s.Bytes, s.Millis) +
		nonZero(count{"differing", s.Differing}, count{"missing", s.Missing}, count{"extra", s.Extra}, count{"failed", s.Failed},
			count{"sent", s.Sent}, count{"received", s.Received})
}

// Text returns the line for people.
func (s scanSummary) Text() string {
	return fmt.Sprintf("scanned %d files %d dirs %d symlinks %d special %d bytes", s.Files, s.Dirs, s.Symlinks, s.Special, s.Bytes) +
		nonZero(count{"failed", s.Failed})
}

// Text returns the line for people, for an action or a finding.
func (e record) Text() string {
	path := e.Path
	if e.Dest != "" {
		path = fsx.Under(e.Dest, path)
	}
	if e.Directory {
		path += "/"
	}
	line := e.Action + e.Finding + " " + text.Quote(path)
	if e.Action == wording.Verb(event.Rename) {
		line += " <- " + text.Quote(e.Target)
	} else if e.Target != "" {
		line += " -> " + text.Quote(e.Target)
	}
	if e.Message != "" {
		line += ": " + e.Message
	}
	return line
}

// exact adds the bytes of names that JSON's strings cannot hold.
func (e record) exact() record {
	if !utf8.ValidString(e.Path) {
		e.PathBase64 = []byte(e.Path)
	}
	if !utf8.ValidString(e.Target) {
		e.TargetBase64 = []byte(e.Target)
	}
	return e
}

func errorRecord(err error) record {
	e := record{Type: "error", Message: text.Error(err)}
	var failure *fs.PathError
	if errors.As(err, &failure) {
		e.Op, e.Path = failure.Op, failure.Path
	}
	return e.exact()
}

// result is something that can be printed for people or for programs.
type result interface{ Text() string }

func (t *terminal) printResult(r result) {
	if !t.json {
		t.print(wordedFor(t.out, r))
		return
	}
	line, err := json.Marshal(r)
	if err != nil {
		panic(err) // results hold only strings and finite numbers
	}
	t.print(text.SafeJSON(line))
}
