package lab

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/sys/ring"
)

const (
	blockSize = 4096
	fillSize  = 1 << 20
)

// disk is a scratch file, open with O_DIRECT.
type disk struct {
	Lab
	fd      int
	blocks  int64
	mem     []byte
	failure error

	// Of the measurement under way.
	calls int
	times *latencies
}

// ringSetup is one way to read through a ring.
type ringSetup struct {
	label          string
	depth          int
	buffers, files bool
	flags          ring.SetupFlags
}

func ringSetups() []ringSetup {
	var setups []ringSetup
	for depth := 1; depth <= 128; depth *= 2 {
		setups = append(setups, ringSetup{label: fmt.Sprintf("ring, depth %d", depth), depth: depth})
	}
	return append(setups,
		ringSetup{"  + registered buffers", 128, true, false, 0},
		ringSetup{"  + fixed files", 128, true, true, 0},
		ringSetup{"  + SQPOLL", 128, true, true, ring.SQPoll},
		ringSetup{"  + IOPOLL instead", 128, true, true, ring.IOPoll})
}

// Disk measures random reads and a flushed log on a scratch file in dir.
func (l Lab) Disk(dir string, size int64) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	d := &disk{Lab: l, blocks: size / fillSize * (fillSize / blockSize)}
	var err error
	if d.mem, err = fsx.MapMemory(fillSize); err != nil {
		return err
	}
	defer unix.Munmap(d.mem) //nolint:errcheck // it only frees
	if d.fd, err = fsx.OpenScratch(dir); err != nil {
		return problem.Entry("make a scratch file in", dir, err)
	}
	defer fsx.Close(d.fd)
	if err := d.fill(); err != nil {
		return fmt.Errorf("%s: %w", text.Quote(dir), err)
	}

	denied := ringAllowed()
	d.heading(fmt.Sprintf("Random 4 KiB O_DIRECT reads in %d MiB", d.blocks*blockSize>>20), "reads/s")
	d.measure("pread", d.timed(d.pread))
	for _, setup := range ringSetups() {
		if denied == nil {
			d.withRing(setup, d.ringReads)
		}
	}
	d.heading("\nA log: write 4 KiB, then fdatasync", "records/s")
	d.measure("pwrite, fdatasync", d.timed(d.logBlocking()))
	if denied != nil {
		l.Print("\nThe ring's lines are missing: " + denied.Error())
	} else {
		d.withRing(ringSetup{label: "WRITE linked to FSYNC", depth: 2}, d.logLinked)
	}
	l.Print("\np50, p99 and p99.9 are the times, in µs, within which that percentage of the operations finished.")
	return cmp.Or(l.Context.Err(), d.failure)
}

// fill writes real data, because reading a hole never reaches the device.
func (d *disk) fill() error {
	if fsx.FilesystemOf(d.fd).IsMemory() || fsx.EnableDirect(d.fd) == 0 {
		return errors.New("this experiment needs O_DIRECT on a real device, not tmpfs; name another directory")
	}
	if free, _, ok := fsx.Space(d.fd); ok && free < d.blocks*blockSize {
		return errors.New("the scratch file does not fit; pass a smaller --size")
	}
	_, _ = rand.NewChaCha8([32]byte{}).Read(d.mem)
	for offset := int64(0); offset < d.blocks*blockSize && d.Context.Err() == nil; offset += fillSize {
		if err := whole("write", fillSize)(unix.Pwrite(d.fd, d.mem, offset)); err != nil {
			return err
		}
	}
	return os.NewSyscallError("fsync", fsx.Fsync(d.fd))
}

// whole turns a short transfer into an error.
func whole(call string, want int) func(int, error) error {
	return func(n int, err error) error {
		if err == nil && n < 0 { // as a CQE gives it
			err = unix.Errno(-n)
		}
		if err == nil && n != want {
			err = fmt.Errorf("moved %d of %d bytes", n, want)
		}
		return os.NewSyscallError(call, err)
	}
}

func (d *disk) heading(title, unit string) {
	d.Print(fmt.Sprintf("%s\n%-26s%12s%16s%14s%s", title, "", unit, "syscalls each", "CPU µs each", latencyHeading))
}

func (d *disk) measure(label string, step func() (int, error)) {
	d.calls, d.times = 0, &latencies{}
	before := usageNow()
	operations, took, err := d.repeat(step)
	each := func(total float64) float64 { return total / float64(operations) }
	switch {
	case d.Context.Err() != nil:
	case errors.Is(err, unix.EOPNOTSUPP) && strings.Contains(label, "IOPOLL"):
		d.Print(fmt.Sprintf("%-26sthis filesystem cannot be polled", label))
	case err != nil:
		d.failure = fmt.Errorf("%s: %w", strings.TrimLeft(label, " +"), err)
	default:
		d.Print(fmt.Sprintf("%-26s%12.0f%16.3f%14.1f", label, float64(operations)/took.Seconds(), each(float64(d.calls)),
			each(float64(usageNow().since(before).cpu)/float64(time.Microsecond))) + d.times.columns())
	}
}

// timed notes the latency of a step that does one operation.
func (d *disk) timed(step func() (int, error)) func() (int, error) {
	return func() (int, error) {
		start := time.Now()
		n, err := step()
		d.times.add(time.Since(start))
		return n, err
	}
}

func (d *disk) randomOffset() int64 { return rand.Int64N(d.blocks) * blockSize }

func (d *disk) pread() (int, error) {
	d.calls++
	return 1, whole("read", blockSize)(unix.Pread(d.fd, d.mem[:blockSize], d.randomOffset()))
}

// canBePolled asks first, because some kernels wait for ever on a device that cannot.
func (d *disk) canBePolled() bool {
	st, err := fsx.FD(d.fd).Stat()
	return err == nil && fsx.PollLimit(st.Dev) >= blockSize
}

func (d *disk) withRing(setup ringSetup, workload func(*ring.Ring, ringSetup) func() (int, error)) {
	if setup.flags&ring.IOPoll != 0 && !d.canBePolled() {
		d.Print(fmt.Sprintf("%-26sthis device cannot be polled", setup.label))
		return
	}
	r, err := newRing(setup.depth, setup.flags)
	if err == nil {
		defer r.Close()
	}
	if err == nil && setup.buffers {
		if err = r.RegisterBuffer(d.mem[:setup.depth*blockSize]); err != nil {
			err = fmt.Errorf("%w; raise ulimit -l", err)
		}
	}
	if err == nil && setup.files {
		if err = r.RegisterFiles(1); err == nil {
			err = r.SetFiles(0, int32(d.fd))
		}
	}
	if err != nil {
		d.Print(fmt.Sprintf("%-26snot available: %v", setup.label, err))
		return
	}
	r.OnEnter = func(int, int) { d.calls++ }
	d.measure(setup.label, workload(r, setup))
}

// ringReads keeps depth reads in flight: each that completes is replaced.
func (d *disk) ringReads(r *ring.Ring, setup ringSetup) func() (int, error) {
	queued := make([]time.Time, setup.depth) // a read's latency runs from its SQE until we see its CQE
	queue := func(slot uint64) {
		queued[slot] = time.Now()
		sqe := ring.Transfer(ring.OpRead, d.fd, d.mem[slot*blockSize:][:blockSize], d.randomOffset(), slot)
		if setup.buffers {
			sqe.Op = ring.OpReadFixed
		}
		if setup.files {
			sqe.FD, sqe.Flags = 0, ring.FixedFile
		}
		r.Push(sqe)
	}
	for slot := range uint64(setup.depth) {
		queue(slot)
	}
	return func() (done int, err error) {
		err = r.Submit(1)
		for ; err == nil; done++ {
			cqe, ok := r.Pop()
			if !ok {
				break
			}
			err = whole("read", blockSize)(int(cqe.Result), nil)
			d.times.add(time.Since(queued[cqe.UserData]))
			queue(cqe.UserData)
		}
		return done, err
	}
}

func (d *disk) logBlocking() func() (int, error) {
	var record int64
	return func() (int, error) {
		record, d.calls = record+1, d.calls+2
		if err := whole("write", blockSize)(unix.Pwrite(d.fd, d.mem[:blockSize], record%d.blocks*blockSize)); err != nil {
			return 0, err
		}
		return 1, os.NewSyscallError("fdatasync", unix.Fdatasync(d.fd))
	}
}

func (d *disk) logLinked(r *ring.Ring, _ ringSetup) func() (int, error) {
	var record int64
	return d.timed(func() (int, error) {
		record++
		write := ring.Transfer(ring.OpWrite, d.fd, d.mem[:blockSize], record%d.blocks*blockSize, blockSize)
		write.Flags = ring.IOLink
		r.Push(write)
		r.Push(ring.SQE{Op: ring.OpFsync, FD: int32(d.fd), OpFlags: ring.OpFlagsDatasync})
		err := r.Submit(2)
		for cqe, ok := r.Pop(); ok && err == nil; cqe, ok = r.Pop() {
			err = whole("write or fsync", int(cqe.UserData))(int(cqe.Result), nil) // the user data is the result to expect
		}
		return 1, err
	})
}
