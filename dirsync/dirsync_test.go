package dirsync_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"ringsync/dirsync"
	"ringsync/engine"
	"ringsync/engine/enginetest"
	"ringsync/internal/test/testenv"
)

func TestExampleEnginePassesTheSuite(t *testing.T) { enginetest.Run(t, newLoop) }

func trees(t *testing.T) (src, dst string) {
	src, dst, remove := newTrees()
	t.Cleanup(remove)
	return src, dst
}

// idle reports success, and copies nothing.
type idle struct{ loop }

func (*idle) Copy(_ context.Context, job engine.Job) { job.Done(engine.Result{Engine: "idle"}) }

func TestAFaultyEngineFailsTheRun(t *testing.T) {
	for name, open := range map[string]func(engine.Options) (engine.Engine, error){
		"unavailable": func(engine.Options) (engine.Engine, error) { return nil, engine.ErrUnavailable },
		"idle":        func(engine.Options) (engine.Engine, error) { return &idle{}, nil },
	} {
		src, dst := trees(t)
		summary, err := dirsync.Run(t.Context(), src, dst, dirsync.Options{NewEngine: open})
		if _, named := errors.AsType[*fs.PathError](err); !errors.Is(err, dirsync.ErrIncomplete) || !named || summary.Failed != 2 {
			t.Errorf("%s: %+v, %v", name, summary, err)
		}
		if _, err := os.Lstat(dst + "/code/main.c"); err == nil {
			t.Errorf("%s: a file was published", name)
		}
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	src, dst := trees(t)
	for want, opts := range map[string]dirsync.Options{
		"with no ]":         {Rules: []string{"[a"}},
		"from 0 to 256":     {Jobs: -1},
		"needs Delete":      {ForceDelete: true},
		"inside the source": {BackupDir: src + "/old"},
		"has no pattern":    {Rules: []string{""}},
	} {
		if _, err := dirsync.Run(t.Context(), src, dst, opts); err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, dirsync.ErrIncomplete) {
			t.Errorf("got %v, want a refusal that says %q", err, want)
		}
	}
	if _, err := os.Lstat(dst); err == nil {
		t.Error("the destination was made")
	}
}

func TestDeletionIsGuardedAndSparesWhatIsExcluded(t *testing.T) {
	src, dst := trees(t)
	_, err := dirsync.Run(t.Context(), src, dst, dirsync.Options{})
	testenv.Check(t, err)
	opts := dirsync.Options{Delete: true, Rules: []string{"./code/main.o"}}
	if _, err := dirsync.Run(t.Context(), t.TempDir(), dst, opts); err == nil {
		t.Fatal("an empty source was accepted")
	}
	opts.ForceDelete = true
	summary, err := dirsync.Run(t.Context(), t.TempDir(), dst, opts)
	if _, statErr := os.Lstat(dst + "/code/main.o"); err != nil || statErr != nil || summary.Deleted != 1 {
		t.Errorf("%+v, %v, %v", summary, err, statErr)
	}
}

func TestCancellation(t *testing.T) {
	src, dst := trees(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	summary, err := dirsync.Run(ctx, src, dst, dirsync.Options{OnEvent: func(dirsync.Event) { cancel() }})
	if !errors.Is(err, context.Canceled) || summary.Files != 0 {
		t.Errorf("%+v, %v", summary, err)
	}
}

// interrupting copies the start of a file, and then ends the run.
type interrupting struct {
	loop
	cancel func()
}

func (e *interrupting) Copy(ctx context.Context, job engine.Job) {
	done := job.Done
	job.Ranges, job.Done = []engine.Range{{Length: 16 << 20}}, func(result engine.Result) {
		e.cancel()
		result.Err = context.Canceled
		done(result)
	}
	e.loop.Copy(ctx, job)
}

func TestAnInterruptedLargeFileIsKeptForTheNextRun(t *testing.T) {
	src, dst, content := t.TempDir(), t.TempDir(), bytes.Repeat([]byte("12345678"), 8<<20)
	testenv.Check(t, os.WriteFile(src+"/large", content, 0o644))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := dirsync.Run(ctx, src, dst, dirsync.Options{NewEngine: func(engine.Options) (engine.Engine, error) { return &interrupting{cancel: cancel}, nil }})
	if left, _ := os.ReadDir(dst); !errors.Is(err, context.Canceled) || len(left) != 1 || left[0].Name() == "large" {
		t.Fatalf("%v left %v", err, left)
	}
	_, err = dirsync.Run(t.Context(), src, dst, dirsync.Options{})
	copied, _ := os.ReadFile(dst + "/large")
	if left, _ := os.ReadDir(dst); err != nil || len(left) != 1 || !bytes.Equal(copied, content) {
		t.Errorf("%v left %v", err, left)
	}
}
