package engine_test

import (
	"strings"
	"testing"

	"ringsync/engine"
	"ringsync/engine/internal/fixture"
	"ringsync/internal/test/testenv"
)

func expectError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("error %v, want one that says %q", err, words)
	}
}

func TestUseAfterClose(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open fixture.Opener) {
		e := open.Start(t, nil)
		early, late := fixture.Local(t, 100), fixture.Local(t, 100)
		e.Copy(t.Context(), early.Job)
		testenv.Check(t, e.Close())
		testenv.Check(t, e.Close())
		fixture.CopyAll(t.Context(), e, late)
		early.ExpectWhole(t)
		expectError(t, late.Result(t).Err, "closed")
	})
}

func TestJobWithoutDone(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open fixture.Opener) {
		f := fixture.Local(t, 100)
		var seen strings.Builder
		f.Job.Done, f.Job.Sink = nil, &seen
		fixture.CopyAll(t.Context(), open.Start(t, nil), f)
		if seen.String() != string(f.Content) {
			t.Error("the job was not done")
		}
	})
}

func onAnotherGoroutine(call func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		call()
	}()
	<-done
}

// Only some rings are bound to a thread. The other engines can do the job.
func TestSecondGoroutineCopiesOrIsNamed(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open fixture.Opener) {
		e, f := open.Start(t, nil), fixture.Local(t, 100)
		onAnotherGoroutine(func() { fixture.CopyAll(t.Context(), e, f) })
		if err := f.Result(t).Err; err != nil {
			expectError(t, err, "second goroutine")
		} else {
			f.ExpectWhole(t)
		}
	})
}

func TestCallsWhileAtWorkAreRefused(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open fixture.Opener) {
		first, intruder := fixture.Local(t, 100), fixture.Local(t, 100)
		var e engine.Engine
		var closeErr error
		e = open.Start(t, func(int) {
			onAnotherGoroutine(func() {
				fixture.CopyAll(t.Context(), e, intruder)
				closeErr = e.Close()
			})
		})
		fixture.CopyAll(t.Context(), e, first)
		first.ExpectWhole(t)
		expectError(t, intruder.Result(t).Err, "second goroutine")
		expectError(t, closeErr, "second goroutine")
	})
}
