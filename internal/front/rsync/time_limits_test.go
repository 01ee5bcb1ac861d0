package rsync

import (
	"context"
	"testing"
	"time"

	"ringsync/internal/core/job"
)

func TestARunIsStoppedAtItsLimit(t *testing.T) {
	endless := func(ctx context.Context, _ job.Spec, _ job.Env) (job.Result, error) {
		<-ctx.Done()
		return job.Result{}, ctx.Err()
	}
	_, err := (&reaching{stopAt: time.Now()}).inTime(endless, true)(t.Context(), job.Spec{}, job.Env{})
	if err == nil || codeFor(err) != exitTimeout {
		t.Errorf("got %v", err)
	}
}
