package engine_test

import (
	"bytes"
	"errors"
	"slices"
	"syscall"
	"testing"
	"time"

	"ringsync/engine"
	"ringsync/engine/internal/fixture"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/faultfs"
	"ringsync/internal/test/testenv"
)

func TestShortTransfersAreResumed(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open fixture.Opener) {
		fuse := faultfs.Mount(t)
		e := open.Start(t, nil)
		files := []*fixture.File{fixture.New(t, fuse.Dir, t.TempDir(), 70_001), fixture.New(t, t.TempDir(), fuse.Dir, 70_002), fixture.New(t, fuse.Dir, fuse.Dir, 3)}
		var seen bytes.Buffer
		files[0].Job.Sink = &seen
		fuse.Set(func(faultfs.Op) faultfs.Fault { return faultfs.Fault{Short: true} })
		fixture.CopyAll(t.Context(), e, files...)
		fuse.Set(nil)
		for _, f := range files {
			f.ExpectWhole(t)
		}
		if !bytes.Equal(seen.Bytes(), files[0].Content) {
			t.Error("the sink got other bytes than the copy")
		}
	})
}

func TestFailureNamesTheRealCauseAndSparesOtherJobs(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open fixture.Opener) {
		fuse := faultfs.Mount(t)
		e := open.Start(t, nil)
		for call, errno := range map[string]syscall.Errno{"read": syscall.EIO, "write": syscall.ENOSPC} {
			bad, good := fixture.New(t, fuse.Dir, fuse.Dir, 20*fixture.Chunk), fixture.Local(t, 20*fixture.Chunk)
			fuse.Set(func(op faultfs.Op) (fault faultfs.Fault) {
				if op.Name == call && op.Offset >= 3*fixture.Chunk {
					fault.Errno = errno
				}
				return fault
			})
			fixture.CopyAll(t.Context(), e, bad, good)
			fuse.Set(nil)
			bad.ExpectFailure(t, call, errno)
			good.ExpectWhole(t)
		}
	})
}

// A pipe gives what it has, which makes a real short read in the ring.
func TestRingResumesAShortRead(t *testing.T) {
	testenv.NeedRing(t)
	e, err := engine.Open("uring", engine.Options{})
	testenv.Check(t, err)
	defer e.Close()
	var pipe [2]int
	testenv.Check(t, syscall.Pipe2(pipe[:], syscall.O_CLOEXEC))
	defer fsx.Close(pipe[0])
	f := fixture.Local(t, 3000)
	f.Job.Src = pipe[0]
	go func() {
		defer fsx.Close(pipe[1])
		for part := range slices.Chunk(f.Content, 1000) {
			_, _ = syscall.Write(pipe[1], part)
			time.Sleep(20 * time.Millisecond)
		}
	}()
	fixture.CopyAll(t.Context(), e, f)
	f.ExpectWhole(t)
}

func TestPollingIsRefusedWithoutADevice(t *testing.T) {
	testenv.NeedRing(t)
	e, err := engine.Open("uring", engine.Options{With: engine.IOPoll})
	testenv.Check(t, err)
	defer e.Close()
	fuse := faultfs.Mount(t)
	buffered, onFUSE := fixture.Local(t, 4096), fixture.New(t, fuse.Dir, fuse.Dir, 4096)
	onFUSE.Job.Align = 4096
	fixture.CopyAll(t.Context(), e, buffered, onFUSE)
	for _, f := range []*fixture.File{buffered, onFUSE} {
		if r := f.Result(t); !errors.Is(r.Err, engine.ErrUnavailable) {
			t.Errorf("result %+v, want ErrUnavailable", r)
		}
	}
}
