package cli

import (
	"context"
	"io"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// stream is standard output or standard error. A write to a full pipe or a
// stopped terminal blocks for ever, so after a signal a blocked stream is cut off.
type stream struct {
	to     io.Writer
	file   *os.File     // the same, if it is a file
	writes atomic.Int32 // under way

	isTerminal bool
}

func newStream(to io.Writer) *stream {
	file, _ := to.(*os.File)
	s := &stream{to: to, file: file}
	_, err := unix.IoctlGetTermios(s.fd(), unix.TCGETS)
	s.isTerminal = err == nil
	return s
}

func (s *stream) Write(data []byte) (int, error) {
	s.writes.Add(1)
	defer s.writes.Add(-1)
	return s.to.Write(data)
}

// fd is -1 if the stream is not a file.
func (s *stream) fd() int { return int(s.file.Fd()) }

// cutOffWhenBlocked watches the stream from the end of ctx until stop is called.
// A reader that keeps up gets the last lines; one that is merely slow does not.
func (s *stream) cutOffWhenBlocked(ctx context.Context) (stop func()) {
	const looks = 4
	stopped := make(chan struct{})
	forget := context.AfterFunc(ctx, func() {
		for busy := 0; ; {
			select {
			case <-stopped:
				return
			case <-time.After(signalGrace / looks):
			}
			if s.writes.Load() > 0 {
				busy++
			}
			if busy >= looks && s.file != nil {
				s.cutOff()
			}
		}
	})
	return func() { forget(); close(stopped) }
}

// cutOff makes a blocked write fail, and every later one.
// It swaps the descriptor for one that takes no writes; closing it would let a
// copied file take its number. Each thread then gets a signal that Go ignores,
// and the kernel restarts the write on the new descriptor.
func (s *stream) cutOff() {
	_ = s.file.SetWriteDeadline(time.Now()) // if it is non-blocking, Go waits and not the kernel
	unwritable, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return // the next look tries again
	}
	_ = unix.Dup3(unwritable, s.fd(), 0)
	_ = unix.Close(unwritable)
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		_ = unix.Tgkill(os.Getpid(), id, unix.SIGURG)
	}
}
