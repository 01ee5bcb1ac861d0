package run

import (
	"errors"
	"testing"

	"ringsync/internal/model/event"
	"ringsync/internal/op"
	"ringsync/internal/request"
)

func TestFailureOfAnEarlierTryStillCounts(t *testing.T) {
	var env op.Env
	var said []error
	env.Sink = event.Sink{Failure: func(err error) { said = append(said, err) }}
	whole := newWholeRun(&request.Request{}, env)
	for _, failures := range [][]string{{"once", "always"}, {"always"}} {
		whole.nextTry(request.Request{})
		for _, failure := range failures {
			whole.env.Sink.Failure(errors.New(failure))
		}
	}
	var last op.Result
	last.Summary.Failed = 1
	if got := whole.end(last).Summary.Failed; got != 2 || len(said) != 2 {
		t.Errorf("%d failed, and it said %v", got, said)
	}
}
