package engine_test

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/engine/internal/fixture"
	"ringsync/internal/test/testenv"
)

func traceOf(t *testing.T, name string, opts engine.Options, job engine.Job) (events []engine.Event) {
	opts.Trace = func(e engine.Event) { events = append(events, e) }
	e, err := engine.Open(name, opts)
	testenv.Check(t, err)
	e.Copy(t.Context(), job)
	testenv.Check(t, e.Close())
	return events
}

func TestRWReportsItsCallsOnlyIfAsked(t *testing.T) {
	job := fixture.New(t, t.TempDir(), t.TempDir(), 100).Job
	job.Dst, job.Done = -1, nil
	if events := traceOf(t, "rw", engine.Options{}, job); len(events) > 0 {
		t.Errorf("unasked: %+v", events)
	}
	events := traceOf(t, "rw", engine.Options{TraceRW: true}, job)
	if len(events) != 2 {
		t.Fatalf("want a read and a write: %+v", events)
	}
	if read := events[0]; read.Kind != engine.Called || read.Write || read.Result != 100 {
		t.Errorf("read: %+v", read)
	}
	if write := events[1]; !write.Write || write.Src != job.Src || write.Result != -int(unix.EBADF) {
		t.Errorf("write: %+v", write)
	}
}

func TestEachEventComesAfterTheLast(t *testing.T) {
	testenv.NeedRing(t)
	for _, name := range []string{"rw", "uring"} {
		last := time.Now()
		job := fixture.New(t, t.TempDir(), t.TempDir(), 10000).Job
		for _, e := range traceOf(t, name, engine.Options{TraceRW: true, Chunk: 4096, Depth: 2}, job) {
			isCall := e.Kind == engine.Entered || e.Kind == engine.Called
			if e.Time.Before(last) || isCall && (e.Began.Before(last) || e.Time.Before(e.Began)) {
				t.Errorf("%s: after %v came %+v", name, last, e)
			}
			last = e.Time
		}
	}
}
