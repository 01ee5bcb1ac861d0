package cli

import (
	"context"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// stream is standard output or standard error. A write to a full pipe or a
// stopped terminal blocks for ever, so after a signal a blocked stream is cut off.
type stream struct {
	to     io.Writer
	file   *os.File // the same, if it is a file
	mu     sync.Mutex
	writer atomic.Int64 // the id of the thread that is in a write, or 0
}

func newStream(to io.Writer) *stream {
	file, _ := to.(*os.File)
	return &stream{to: to, file: file}
}

func (s *stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s.writer.Store(int64(unix.Gettid()))
	defer s.writer.Store(0)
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
			thread := int(s.writer.Load())
			if thread == 0 {
				continue
			}
			if busy++; busy >= looks && s.file != nil {
				s.cutOff(thread)
			}
		}
	})
	return func() { forget(); close(stopped) }
}

// cutOff makes the write that a thread is blocked in fail, and every later one.
// It swaps the descriptor for one that takes no writes; closing it would let a
// copied file take its number. The thread then gets a signal that Go ignores,
// and the kernel restarts the write on the new descriptor.
func (s *stream) cutOff(thread int) {
	_ = s.file.SetWriteDeadline(time.Now()) // if it is non-blocking, Go waits and not the kernel
	unwritable, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return // the next look tries again
	}
	_ = unix.Dup3(unwritable, s.fd(), 0)
	_ = unix.Close(unwritable)
	_ = unix.Tgkill(os.Getpid(), thread, unix.SIGURG)
}
