package ring_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"ringsync/internal/bench/slowmount"
	"ringsync/internal/bench/workload"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/sys/ring"
	"ringsync/internal/test/testenv"
)

const (
	metadataBatch = 64
	openFlags     = unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NOFOLLOW
)

// sizer finds the size of each file. The paths are relative to root.
type sizer func(root int, files []workload.File, sizes []int64) error

// BenchmarkMetadata asks whether opening, examining and closing files is faster
// through a ring than by plain system calls. With -short, the trees are tiny.
//
//	go test ./internal/sys/ring -run '^$' -bench Metadata -benchtime 3x
func BenchmarkMetadata(b *testing.B) {
	testenv.NeedRing(b)
	files, err := workload.Plan("small")
	testenv.Check(b, err)
	many, few := files[:20_000], files[:400]
	if testing.Short() {
		many, few = files[:200], files[:100]
	}
	tree := b.TempDir()
	testenv.Check(b, workload.Write(b.Context(), tree, many))
	unix.Sync()

	b.Run("warm", func(b *testing.B) {
		compareSizers(b, many, func(*testing.B) (string, func()) { return tree, func() {} })
	})
	b.Run("cold", func(b *testing.B) {
		testenv.NeedRoot(b)
		var st unix.Statfs_t
		testenv.Check(b, unix.Statfs(tree, &st))
		if st.Type == unix.TMPFS_MAGIC {
			testenv.Skip(b, "needs TMPDIR to be on a disk")
		}
		compareSizers(b, many, func(b *testing.B) (string, func()) {
			testenv.Check(b, os.WriteFile("/proc/sys/vm/drop_caches", []byte("3"), 0))
			return tree, func() {}
		})
	})
	b.Run("slow", func(b *testing.B) {
		program := filepath.Join(b.TempDir(), "ringsync-bench")
		testenv.Run(b, "go", "build", "-o", program, "ringsync/cmd/ringsync-bench")
		compareSizers(b, few, func(b *testing.B) (string, func()) { // a new mount has nothing cached
			mount, err := slowmount.New(program, tree, filepath.Join(b.TempDir(), "mount"))
			if err != nil {
				testenv.Skip(b, err.Error())
			}
			return mount.Dir, func() { testenv.Check(b, mount.Close()) }
		})
	})
}

// compareSizers times each way of doing the work. Before every pass, prepare gives the tree.
func compareSizers(b *testing.B, files []workload.File, prepare func(*testing.B) (tree string, done func())) {
	for _, way := range []struct {
		name    string
		size    sizer
		workers []int
	}{
		{"open/calls", openByCalls, []int{1, 4, 16}},
		{"open/ring", throughRing((*batcher).open), []int{1, 4}},
		{"stat/calls", statByCalls, []int{1, 4, 16}},
		{"stat/ring", throughRing((*batcher).stat), []int{1, 4}},
	} {
		for _, workers := range way.workers {
			b.Run(fmt.Sprintf("%s/goroutines=%d", way.name, workers), func(b *testing.B) {
				// As in a sync, a worker in a system call keeps its processor.
				defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(max(runtime.NumCPU(), workers+1)))
				for b.Loop() {
					b.StopTimer()
					tree, done := prepare(b)
					b.StartTimer()
					err := checkSizes(tree, files, way.size, workers)
					b.StopTimer()
					done()
					testenv.Check(b, err)
					b.StartTimer()
				}
				b.ReportMetric(b.Elapsed().Seconds()*1e6/float64(b.N*len(files)), "µs/file")
			})
		}
	}
}

// checkSizes gives each worker an equal run of the files, and checks every answer.
func checkSizes(tree string, files []workload.File, size sizer, workers int) error {
	root, err := unix.Open(tree, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer fsx.Close(root)
	sizes, errs := make([]int64, len(files)), make([]error, workers)
	var running sync.WaitGroup
	for w := range workers {
		from, to := w*len(files)/workers, (w+1)*len(files)/workers
		running.Go(func() { errs[w] = size(root, files[from:to], sizes[from:to]) })
	}
	running.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	for i, f := range files {
		if sizes[i] != f.Size {
			return fmt.Errorf("%s: size %d, want %d", f.Path, sizes[i], f.Size)
		}
	}
	return nil
}

func openByCalls(root int, files []workload.File, sizes []int64) error {
	for i, f := range files {
		var fd int
		var st unix.Stat_t
		err := fsx.Retry(func() (err error) { fd, err = unix.Openat(root, f.Path, openFlags, 0); return err })
		if err == nil {
			err = errors.Join(unix.Fstat(fd, &st), unix.Close(fd))
		}
		if err != nil {
			return err
		}
		sizes[i] = st.Size
	}
	return nil
}

func statByCalls(root int, files []workload.File, sizes []int64) error {
	for i, f := range files {
		var st unix.Stat_t
		if err := unix.Fstatat(root, f.Path, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return err
		}
		sizes[i] = st.Size
	}
	return nil
}

// batcher works on one batch of files at a time. The kernel is given addresses inside it.
type batcher struct {
	ring        *ring.Ring
	root, count int
	paths       [metadataBatch][64]byte
	noPath      [1]byte
	stats       [metadataBatch]unix.Statx_t
}

func throughRing(work func(*batcher) error) sizer {
	return func(root int, files []workload.File, sizes []int64) (err error) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		b := &batcher{root: root}
		var pinner runtime.Pinner
		pinner.Pin(b)
		defer pinner.Unpin()
		if b.ring, err = ring.New(metadataBatch, ring.SingleIssuer|ring.DeferTaskrun); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, b.ring.Close()) }()
		// The kernel would stop at four workers for each processor.
		if err := b.ring.LimitWorkers(metadataBatch); err != nil {
			return err
		}
		for batch := range slices.Chunk(files, metadataBatch) {
			b.count = len(batch)
			for i, f := range batch {
				copy(b.paths[i][:], f.Path+"\x00")
			}
			if err := work(b); err != nil {
				return err
			}
			for i := range batch {
				sizes[i] = int64(b.stats[i].Size)
			}
			sizes = sizes[len(batch):]
		}
		return nil
	}
}

// open takes three submissions, because STATX cannot use a fixed file, and so cannot be linked to OPENAT.
func (b *batcher) open() error {
	fds, err := b.each(func(i int) ring.SQE {
		return ring.SQE{Op: ring.OpOpenat, FD: int32(b.root), Addr: addressOf(&b.paths[i]), OpFlags: openFlags}
	})
	if err != nil {
		return err
	}
	_, statErr := b.each(func(i int) ring.SQE { return b.statx(i, fds[i], &b.noPath[0], unix.AT_EMPTY_PATH) })
	_, closeErr := b.each(func(i int) ring.SQE { return ring.SQE{Op: ring.OpClose, FD: fds[i]} })
	return errors.Join(statErr, closeErr)
}

func (b *batcher) stat() error {
	_, err := b.each(func(i int) ring.SQE { return b.statx(i, int32(b.root), &b.paths[i][0], unix.AT_SYMLINK_NOFOLLOW) })
	return err
}

func (b *batcher) statx(i int, fd int32, path *byte, flags uint32) ring.SQE {
	return ring.SQE{Op: ring.OpStatx, FD: fd, Addr: addressOf(path), Len: unix.STATX_BASIC_STATS, Offset: addressOf(&b.stats[i]), OpFlags: flags}
}

// each submits one request for every file of the batch, and waits for them all.
func (b *batcher) each(request func(i int) ring.SQE) (results [metadataBatch]int32, err error) {
	for i := range b.count {
		sqe := request(i)
		sqe.UserData = uint64(i)
		b.ring.Push(sqe)
	}
	for b.ring.Pending() > 0 {
		if err := b.ring.Submit(b.count); err != nil {
			return results, err
		}
		for cqe, ok := b.ring.Pop(); ok; cqe, ok = b.ring.Pop() {
			results[cqe.UserData] = cqe.Result
			if cqe.Result < 0 {
				err = unix.Errno(-cqe.Result)
			}
		}
	}
	return results, err
}

func addressOf[T any](p *T) uint64 { return uint64(uintptr(unsafe.Pointer(p))) }
