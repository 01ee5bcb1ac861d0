package rsync

import (
	"context"
	"testing"
	"time"

	"ringsync/internal/request"
	"ringsync/internal/run"
)

func TestARunIsStoppedAtItsLimit(t *testing.T) {
	endless := func(ctx context.Context, _ request.Request, _ run.Hooks) (run.Result, error) {
		<-ctx.Done()
		return run.Result{}, ctx.Err()
	}
	_, err := (&reaching{stopAt: time.Now()}).inTime(endless)(t.Context(), request.Request{}, run.Hooks{})
	if err == nil || codeFor(err) != exitTimeout {
		t.Errorf("got %v", err)
	}
}
