// Package wording turns the problems of a sync into sentences. The core has only codes.
// It lies below the front ends because an error crosses a connection in words.
package wording

import (
	"io/fs"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
)

// worded is a problem's sentence. errors.Is and errors.As still find its code and its cause.
type worded struct {
	sentence string
	causes   []error
}

func (w *worded) Error() string   { return w.sentence }
func (w *worded) Unwrap() []error { return w.causes }

// Error returns err with a sentence in place of each code.
func Error(err error) error {
	switch e := err.(type) { //nolint:errorlint // each level is rebuilt
	case problem.Code:
		return describe(&problem.Problem{Code: e})
	case *problem.Problem:
		if e.Code == problem.Unusable {
			return &fs.PathError{Op: flagFor(e.Role), Path: e.Path, Err: e.Err}
		}
		return describe(e)
	case *fs.PathError:
		return &fs.PathError{Op: e.Op, Path: e.Path, Err: Error(e.Err)}
	}
	return err
}

// Sentence is Error for a warning, in one line that is safe to print.
func Sentence(p *problem.Problem) string { return text.Error(describe(p)) }

func describe(p *problem.Problem) error {
	w := &worded{sentence: p.Sentence, causes: []error{p.Code}}
	if p.Sentence != "" {
		return w
	}
	var cause string
	if p.Err != nil {
		err := Error(p.Err)
		if cause = err.Error(); p.Code == problem.BackupFailed { // its errno is not the destination's
			cause = text.Error(err)
		} else {
			w.causes = append(w.causes, err)
		}
	}
	examples := make([]string, len(p.Examples))
	for i, name := range p.Examples {
		examples[i] = text.Quote(name)
	}
	w.sentence = strings.NewReplacer(
		"{path}", text.Quote(p.Path), "{other}", text.Quote(p.Other), "{path/other}", text.Quote(fsx.Under(p.Path, p.Other)),
		"{count}", strconv.FormatInt(p.Count, 10), "{limit}", strconv.FormatInt(p.Limit, 10), "{total}", humanize.Comma(p.Limit),
		"{flag}", flagFor(p.Role), "{aspects}", p.Aspects.String(), "{type}", p.Type.String(), "{cause}", cause,
		"{count entries}", english.Plural(int(p.Count), "entry", ""), "{count lines}", english.Plural(int(p.Count), "line", ""),
		"{count files}", english.Plural(int(p.Count), "file", ""), "{conflicts}", conflicts(p), "{examples}", strings.Join(examples, ", "),
	).Replace(template(p.Code) + ending(p))
	if p.Code == problem.CannotPoll {
		w.causes = append(w.causes, engine.ErrUnavailable)
	}
	return w
}

// ending is the part of a sentence that only some cases have.
func ending(p *problem.Problem) string {
	switch {
	case p.Code == problem.MetadataLost && p.Count > 0:
		return " and {count} more"
	case p.Code == problem.BackupFailed && problem.IsErrno(p.Err, unix.ENOTDIR, unix.EISDIR, unix.ELOOP):
		return "; an earlier backup of another type is in the way, so move it or name a new --backup-dir"
	case p.Code == problem.LinkRefused && problem.IsErrno(p.Err, unix.EPERM):
		return " (is it immutable or append-only, as lsattr shows, or another user's?)"
	}
	return ""
}

func flagFor(role problem.Role) string {
	return [...]string{
		problem.Backups: "--backup-dir", problem.Manifest: "--manifest", problem.RequiredMount: "--require-mount",
		problem.Partials: "--partial-dir", problem.Scratch: "--temp-dir", problem.CopiedReference: "--copy-dest", problem.ComparedReference: "--compare-dest",
	}[role]
}

// Verb returns the word for an action, which is promised to programs.
func Verb(v event.Verb) string {
	return [...]string{
		event.Copy: "copy", event.Mkdir: "mkdir", event.Symlink: "symlink", event.Mknod: "mknod", event.Link: "link", event.Repair: "repair",
		event.Backup: "backup", event.Delete: "delete", event.Rename: "move", event.SkipMount: "skip-mount", event.SkipType: "skip-type", event.NotEmpty: "not-empty",
		event.Take: "remove", event.TakeByRename: "rename",
		event.Conflict: "conflict",
	}[v]
}
