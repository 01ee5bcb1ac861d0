package dirsync

import (
	"cmp"

	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/wording"
)

// Kind is what an event is. Later releases may add kinds.
type Kind string

// The kinds. The first eight are changes to the destination, and have the words that "ringsync sync -v" prints.
const (
	Copy    Kind = "copy"
	Mkdir   Kind = "mkdir"
	Symlink Kind = "symlink"
	Mknod   Kind = "mknod"
	Link    Kind = "link"
	Repair  Kind = "repair"
	Backup  Kind = "backup"
	Delete  Kind = "delete"
	Warning Kind = "warning"
	Failure Kind = "failure"
)

// An Event is one change, made or in a dry run foreseen, or one problem.
type Event struct {
	Kind Kind
	// Path is the entry that changed, relative to the destination. It is empty for a problem.
	Path string
	// Err describes a problem. Where one entry is at fault, it holds an *fs.PathError.
	Err error
}

func newSink(onEvent func(Event), firstFailure *error) event.Sink {
	sink := event.Sink{Failure: func(err error) {
		err = wording.Error(err)
		*firstFailure = cmp.Or(*firstFailure, err)
		if onEvent != nil {
			onEvent(Event{Kind: Failure, Err: err})
		}
	}}
	if onEvent == nil {
		return sink
	}
	sink.Warning = func(p *problem.Problem) { onEvent(Event{Kind: Warning, Err: wording.Error(p)}) }
	sink.Action = func(a event.Action) {
		if a.Verb.Changes() {
			onEvent(Event{Kind: Kind(wording.Verb(a.Verb)), Path: a.Path})
		}
	}
	return sink
}
