package watch

import (
	"errors"

	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
)

// repeats keeps a watch from saying the same thing in every round.
type repeats struct {
	warnings map[warningTopic]bool
	// failures is what has been said since the last round that was no retry.
	failures map[string]bool
	refusal  string // the last refusal to delete
	said     bool   // a failure, in this round
}

type warningTopic struct {
	code    problem.Code
	subject string
}

// filter returns the sink for one round.
func (r *repeats) filter(sink event.Sink, retrying bool) event.Sink {
	if r.warnings == nil {
		r.warnings = map[warningTopic]bool{}
	}
	if r.said = false; !retrying {
		r.failures = map[string]bool{}
	}
	inner := sink
	sink.Warning = func(p *problem.Problem) {
		if topic, lasting := topicOf(p); !lasting || !r.warnings[topic] {
			r.warnings[topic] = true
			inner.Warn(p)
		}
	}
	sink.Failure = func(err error) {
		if r.isNew(err) {
			r.said = true
			inner.Failure(err)
		}
	}
	return sink
}

// topicOf reports a warning about a state that lasts, and not about one event.
func topicOf(p *problem.Problem) (topic warningTopic, lasting bool) {
	switch p.Code {
	case problem.MetadataLost:
		return warningTopic{p.Code, p.Aspects.String()}, true
	case problem.ReferenceUnusable, problem.SubvolumeSkipped, problem.MountNotDeleted, problem.Torn, problem.MaybeTorn:
		return warningTopic{p.Code, p.Path}, true
	case problem.DirectRefused, problem.LinkRefused, problem.SameInode, problem.Grew, problem.NewerNotVerified, problem.RootKept:
		return warningTopic{code: p.Code}, true
	}
	return warningTopic{}, false
}

func (r *repeats) isNew(err error) bool {
	message := err.Error()
	if refusesDeletion(err) {
		defer func() { r.refusal = message }()
		return message != r.refusal
	}
	if errors.Is(err, problem.DestFull) || errors.Is(err, problem.NoRoom) { // which file meets it is chance
		message = ""
	}
	defer func() { r.failures[message] = true }()
	return !r.failures[message]
}

func (r *repeats) saidSomething() bool { return r.said }
