package ring_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
	"ringsync/internal/sys/ring"
	"ringsync/internal/test/testenv"
)

func newRing(t *testing.T, entries int) *ring.Ring {
	t.Helper()
	testenv.NeedRing(t)
	r, err := ring.New(entries, 0)
	testenv.Check(t, err)
	return r
}

func closeRing(t *testing.T, r *ring.Ring) { testenv.Check(t, r.Close()) }

func page(t *testing.T) []byte {
	mem, err := fsx.MapMemory(4096)
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, unix.Munmap(mem)) })
	return mem
}

func pipe(t *testing.T) (read, write int) {
	var fds [2]int
	testenv.Check(t, unix.Pipe2(fds[:], unix.O_CLOEXEC))
	t.Cleanup(func() { _, _ = unix.Close(fds[0]), unix.Close(fds[1]) })
	return fds[0], fds[1]
}

func popAll(r *ring.Ring) map[uint64]int32 {
	results := map[uint64]int32{}
	for cqe, ok := r.Pop(); ok; cqe, ok = r.Pop() {
		results[cqe.UserData] = cqe.Result
	}
	return results
}

func TestLinkedPair(t *testing.T) {
	for name, c := range map[string]struct {
		length int
		write  int32
		copied string
	}{
		"a full read starts the write":   {5, 5, "hello"},
		"a short read cancels the write": {6, -int32(unix.ECANCELED), ""},
	} {
		t.Run(name, func(t *testing.T) {
			mem, r := page(t), newRing(t, 2)
			defer closeRing(t, r)
			testenv.Check(t, r.RegisterBuffer(mem))
			dir := t.TempDir()
			testenv.Check(t, os.WriteFile(filepath.Join(dir, "src"), []byte("hello"), 0o600))
			src, err := os.Open(filepath.Join(dir, "src"))
			testenv.Check(t, err)
			defer src.Close()
			dst, err := os.Create(filepath.Join(dir, "dst"))
			testenv.Check(t, err)
			defer dst.Close()

			read := ring.Transfer(ring.OpReadFixed, int(src.Fd()), mem[:c.length], 0, 1)
			read.Flags = ring.IOLink
			r.Push(read)
			r.Push(ring.Transfer(ring.OpWriteFixed, int(dst.Fd()), mem[:c.length], 0, 2))
			testenv.Check(t, r.Submit(2))

			if got := popAll(r); got[1] != 5 || got[2] != c.write {
				t.Errorf("results %v, want 5 and %d", got, c.write)
			}
			if got, _ := os.ReadFile(dst.Name()); string(got) != c.copied {
				t.Errorf("wrote %q, want %q", got, c.copied)
			}
		})
	}
}

func TestBatchGoesOnAfterMalformedEntry(t *testing.T) {
	r := newRing(t, 4)
	defer closeRing(t, r)
	r.Push(ring.SQE{Op: 255, UserData: 1})
	r.Push(ring.SQE{Op: ring.OpNop, UserData: 2})
	testenv.Check(t, r.Submit(2))
	if got := popAll(r); len(got) != 2 || got[1] != -int32(unix.EINVAL) || got[2] != 0 {
		t.Errorf("results %v, want EINVAL and 0", got)
	}
}

func TestOverflowLosesNothing(t *testing.T) {
	r := newRing(t, 2) // room for 4 CQEs
	defer closeRing(t, r)
	const total = 50
	seen := 0
	for i := range uint64(total) {
		r.Push(ring.SQE{Op: ring.OpNop, UserData: i})
		testenv.Check(t, r.Submit(0))
		if r.Pending() > int(i)+1-seen {
			t.Fatalf("%d pending after %d pushes", r.Pending(), i+1)
		}
		if i%7 == 5 { // one past the point where older kernels answer EBUSY
			seen += len(popAll(r))
		}
	}
	testenv.Check(t, r.Submit(total))
	if seen += len(popAll(r)); seen != total || r.Pending() != 0 {
		t.Errorf("%d completions and %d pending, want %d and 0", seen, r.Pending(), total)
	}
}

func TestWaitOutlastsSignals(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	mem, r := page(t), newRing(t, 2)
	defer closeRing(t, r)
	in, out := pipe(t)
	thread := unix.Gettid()
	go func() {
		for range 20 {
			_ = unix.Tgkill(os.Getpid(), thread, unix.SIGURG)
			time.Sleep(time.Millisecond)
		}
		_, _ = unix.Write(out, []byte("x"))
	}()
	// Linux 6.1 may cancel a request that comes amid signals. That is an answer too.
	const cancelled = -int32(unix.ECANCELED)
	got := map[uint64]int32{1: cancelled}
	for got[1] == cancelled {
		r.Push(ring.Transfer(ring.OpRead, in, mem[:1], 0, 1))
		testenv.Check(t, r.Submit(1))
		got = popAll(r)
	}
	if got[1] != 1 {
		t.Errorf("results %v, want one byte read", got)
	}
}

func TestCloseWaitsForTheKernel(t *testing.T) {
	mem, r := page(t), newRing(t, 2)
	in, out := pipe(t)
	r.Push(ring.Transfer(ring.OpRead, in, mem[:1], 0, 1))
	testenv.Check(t, r.Submit(0))
	time.AfterFunc(20*time.Millisecond, func() { _, _ = unix.Write(out, []byte("x")) })
	closeRing(t, r)
	if mem[0] != 'x' {
		t.Error("Close returned while a read was still in the kernel")
	}
}

func TestSupports(t *testing.T) {
	r := newRing(t, 1)
	defer closeRing(t, r)
	for op, want := range map[ring.Op]bool{ring.OpReadFixed: true, 255: false} {
		if got, err := r.Supports(op); got != want || err != nil {
			t.Errorf("Supports(%d) = %v, %v; want %v", op, got, err, want)
		}
	}
}

func TestOperationsDoNotAllocate(t *testing.T) {
	r := newRing(t, 8)
	defer closeRing(t, r)
	allocs := testing.AllocsPerRun(100, func() {
		r.Push(ring.SQE{Op: ring.OpNop})
		testenv.Check(t, r.Submit(1))
		if _, ok := r.Pop(); !ok {
			t.Fatal("no completion")
		}
	})
	if allocs != 0 {
		t.Errorf("%v allocations for each operation", allocs)
	}
}
