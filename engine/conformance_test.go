package engine_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"ringsync/engine"
	"ringsync/engine/enginetest"
	"ringsync/engine/internal/fixture"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/testenv"
)

// forEachEngine runs a test against every registered engine, and the variants
// that options make of them.
func forEachEngine(t *testing.T, test func(t *testing.T, open fixture.Opener)) {
	variants := map[string]engine.Options{
		"uring/plain":  {Without: engine.RegisteredBuffers | engine.TaskRun | engine.WorkerCap},
		"uring/files":  {With: engine.FixedFiles},
		"uring/sqpoll": {With: engine.SQPoll},
		"rw/readahead": {Readahead: true},
	}
	for _, name := range engine.Names() {
		variants[name] = engine.Options{}
	}
	for variant, extra := range variants {
		t.Run(variant, func(t *testing.T) {
			name, _, _ := strings.Cut(variant, "/")
			if _, err := engine.Check(name, extra); err != nil {
				testenv.Skip(t, err.Error())
			}
			test(t, func(opts engine.Options) (engine.Engine, error) {
				opts.With, opts.Without, opts.Readahead = extra.With, extra.Without, extra.Readahead
				return engine.Open(name, opts)
			})
		})
	}
}

func TestConformance(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open fixture.Opener) { enginetest.Run(t, open) })
}

// The suite lets an engine fail direct jobs and ignore Pace. Ours may not.
func TestDirectTailsAreExact(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open fixture.Opener) {
		e := open.Start(t, nil)
		for _, size := range fixture.AwkwardSizes() {
			f := fixture.Local(t, size)
			f.Job.Align = max(fsx.EnableDirect(f.Job.Src), fsx.EnableDirect(f.Job.Dst))
			if f.Job.Align == 0 {
				testenv.Skip(t, "needs O_DIRECT in the temporary directory")
			}
			fixture.CopyAll(t.Context(), e, f)
			f.ExpectWhole(t)
		}
	})
}

func TestCancelFromPaceStopsAfterOneChunk(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open fixture.Opener) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		f := fixture.Local(t, 100*fixture.Chunk)
		fixture.CopyAll(ctx, open.Start(t, func(int) { cancel() }), f)
		if r := f.Result(t); !errors.Is(r.Err, context.Canceled) || r.Bytes > fixture.Chunk {
			t.Errorf("result %+v, want cancellation after one chunk", r)
		}
	})
}

func TestOptionsPastTheirLimits(t *testing.T) {
	for _, opts := range []engine.Options{{Depth: -1}, {Depth: 4097}, {Chunk: 1000}, {Chunk: 32 << 20}} {
		if _, err := engine.Open("rw", opts); err == nil {
			t.Errorf("%+v was accepted", opts)
		}
	}
}
