package lab

import (
	"fmt"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
	"ringsync/internal/sys/ring"
)

// GivingUp shows how to stop waiting for a read. With epoll, nothing was
// started. With a ring, the kernel holds the buffer until the read has answered.
func (l Lab) GivingUp() error {
	runtime.LockOSThread() // requests belong to the thread that submitted them
	defer runtime.UnlockOSThread()
	buf, err := fsx.MapMemory(4096)
	if err != nil {
		return err
	}
	defer unix.Munmap(buf) //nolint:errcheck // it only frees
	r, denied := newRing(2, 0)
	if denied == nil {
		defer r.Close()
	}

	for _, scene := range []struct {
		title    string
		writes   bool
		patience time.Duration
	}{
		{"A pipe to which nobody writes. The reader gives up after %v. Times are in microseconds.", false, 2 * time.Millisecond},
		{"\nA pipe that holds data. The reader would give up after %v.", true, time.Second},
	} {
		names, models := []string{"epoll with a timeout"}, []model{readIfReadyWithin(scene.patience)}
		if denied == nil {
			names = append(names, "ring, then a cancel", "ring with a linked timeout")
			models = append(models, readThenCancel(r, scene.patience), readWithLinkedTimeout(r, scene.patience))
		}
		var timelines []*timeline
		for _, read := range models {
			t, err := recordOnPipe(read, scene.writes, buf)
			if err != nil {
				return err
			}
			timelines = append(timelines, t)
		}
		l.Print(fmt.Sprintf(scene.title+"\n", scene.patience))
		l.printColumns(names, timelines)
	}
	l.Print("\nWhen epoll_wait times out, no read was started, so there is nothing to undo.")
	l.Print("A ring's read must be ended, and its buffer is yours again only when the read's own CQE has come.")
	l.Print("The cancel is sent both times. ENOENT says that it came too late: the read had finished.")
	if denied != nil {
		l.Print("\nThe io_uring columns are missing: " + denied.Error())
	}
	return nil
}

// recordOnPipe keeps the writing end open, because a read would otherwise find the end of the file.
func recordOnPipe(read model, writes bool, buf []byte) (*timeline, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	defer fsx.Close(ends[1])
	if writes {
		_, _ = unix.Write(ends[1], []byte(message)) // a failure shows as a timeout
	}
	return record(read, func(*timeline) (int, error) { return ends[0], nil }, buf)
}

func readIfReadyWithin(patience time.Duration) model {
	return func(t *timeline, fd int, buf []byte) error {
		return readIfReady(t, fd, buf, int(patience.Milliseconds()))
	}
}

// readThenCancel waits for a while, and then asks the kernel to end the read, whatever its state.
// The read may have finished by then, so only its own CQE says what happened.
func readThenCancel(r *ring.Ring, patience time.Duration) model {
	return func(t *timeline, fd int, buf []byte) error {
		queueNoted(t, r, ring.Transfer(ring.OpRead, fd, buf, 0, 0))
		if err := r.Submit(0); err != nil {
			return err
		}
		t.note(fmt.Sprintf("submitted; wait %v ...", patience))
		if err := waitForRing(r, patience); err != nil {
			return err
		}
		queueNoted(t, r, ring.SQE{Op: ring.OpCancel, Addr: uint64(ring.OpRead)}) // Addr is the read's user data
		return noteAnswers(t, r)
	}
}

// waitForRing polls the ring's descriptor, which is readable once a CQE is ready.
// Linux 5.10 has no timeout for io_uring_enter.
func waitForRing(r *ring.Ring, patience time.Duration) error {
	return os.NewSyscallError("poll", fsx.Retry(func() error {
		_, err := unix.Poll([]unix.PollFd{{Fd: int32(r.FD()), Events: unix.POLLIN}}, int(patience.Milliseconds()))
		return err
	}))
}

// readWithLinkedTimeout leaves the cancelling to the kernel. The timeout runs
// beside the read that it is linked to, and whichever ends first cancels the other.
func readWithLinkedTimeout(r *ring.Ring, patience time.Duration) model {
	return func(t *timeline, fd int, buf []byte) error {
		var pinner runtime.Pinner
		defer pinner.Unpin()
		limit := unix.NsecToTimespec(int64(patience))
		pinner.Pin(&limit)

		read := ring.Transfer(ring.OpRead, fd, buf, 0, 0)
		read.Flags = ring.IOLink
		queueNoted(t, r, read)
		queueNoted(t, r, ring.SQE{Op: ring.OpLinkTimeout, Addr: ring.Address(&limit), Len: 1})
		return noteAnswers(t, r)
	}
}

// queueNoted makes the operation the request's user data, so that its CQE can be named.
func queueNoted(t *timeline, r *ring.Ring, sqe ring.SQE) {
	sqe.UserData = uint64(sqe.Op)
	r.Push(sqe)
	t.note(fmt.Sprintf("SQE %v queued", sqe.Op))
}

func noteAnswers(t *timeline, r *ring.Ring) error {
	t.note("io_uring_enter() ...")
	if err := r.Submit(r.Pending()); err != nil {
		return err
	}
	for cqe, ok := r.Pop(); ok; cqe, ok = r.Pop() {
		var err error
		if cqe.Result < 0 {
			err = unix.Errno(-cqe.Result)
		}
		t.returned(fmt.Sprintf("CQE %v", ring.Op(cqe.UserData)), int(cqe.Result), err)
	}
	return nil
}
