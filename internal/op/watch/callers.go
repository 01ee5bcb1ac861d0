package watch

import (
	"slices"

	"ringsync/internal/core/job"
	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
)

// Caller is a sync that waits for the watch to catch up. It gets a round over the whole tree that begins
// after it has come, so neither a change without an event nor an entry that failed earlier is missed.
// No function of a Caller may block, and none is called after Done.
type Caller struct {
	// Sink hears all of the round, even what the watch has said before. Only its Action may be nil.
	Sink event.Sink
	// Explain is as in plan.Policy.
	Explain bool
	// Done is not called if the watch ends first.
	Done func(job.Result, error)

	failedTries int
}

// callers is those that the next round is for.
type callers []*Caller

func (c *callers) admit(arriving <-chan *Caller) {
	for {
		select {
		case caller := <-arriving:
			*c = append(*c, caller)
		default:
			return
		}
	}
}

// listen adds them to those who hear of a round.
func (c callers) listen(sink *event.Sink, explain *bool) {
	for _, caller := range c {
		others, own := *sink, caller.Sink
		*explain = *explain || caller.Explain
		sink.Warning = func(p *problem.Problem) { others.Warn(p); own.Warn(p) }
		sink.Failure = func(err error) { others.Failure(err); own.Failure(err) }
		if own.Action != nil {
			sink.Action = func(a event.Action) {
				if own.Action(a); others.Action != nil {
					others.Action(a)
				}
			}
		}
	}
}

func (c *callers) answer(result job.Result, err error) {
	for _, caller := range *c {
		caller.Done(result, err)
	}
	*c = nil
}

// afterFailedTry keeps no caller for the length of an outage. One try may only have found an old connection dead.
func (c *callers) afterFailedTry(trouble *Unreachable) {
	const mostTries = 3
	*c = slices.DeleteFunc(*c, func(caller *Caller) bool {
		caller.failedTries++
		givesUp := trouble.NoLogin || caller.failedTries == mostTries
		if givesUp {
			caller.Done(job.Result{Began: trouble.Began}, trouble)
		}
		return givesUp
	})
}
