package lab

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/sys/ring"
)

const (
	message     = "hello"
	writerDelay = 2 * time.Millisecond
)

// timeline records one model's read, split at the moment the data comes.
type timeline struct {
	mu     sync.Mutex
	start  time.Time
	phases [3][]string // before the data, its coming, after
	phase  int
}

func (t *timeline) note(event string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.phases[t.phase] = append(t.phases[t.phase], fmt.Sprintf("%5d %s", time.Since(t.start).Microseconds(), event))
}

// returned notes the outcome of a call.
func (t *timeline) returned(call string, n int, err error) {
	var errno unix.Errno
	if errors.As(err, &errno) {
		t.note(call + " = " + unix.ErrnoName(errno))
	} else {
		t.note(fmt.Sprintf("%s = %d", call, n))
	}
}

// A model reads from fd into buf, noting each step.
type model func(t *timeline, fd int, buf []byte) error

// readBlocking asks, and the thread sleeps until it has the data.
func readBlocking(t *timeline, fd int, buf []byte) error {
	t.note("read() ...")
	n, err := unix.Read(fd, buf)
	t.returned("read", n, err)
	return nil
}

// readWhenReady sleeps until a read would not, and then has to do the read.
func readWhenReady(t *timeline, fd int, buf []byte) error { return readIfReady(t, fd, buf, -1) }

// readIfReady waits no longer than msec, unless that is -1.
func readIfReady(t *timeline, fd int, buf []byte, msec int) error {
	poller, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("epoll_create1", err)
	}
	defer fsx.Close(poller)
	err = unix.EpollCtl(poller, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN})
	if t.returned("epoll_ctl(ADD)", 0, err); err != nil {
		return nil // the lesson, and no failure
	}
	t.note("epoll_wait() ...")
	var n int
	err = fsx.Retry(func() (err error) { n, err = unix.EpollWait(poller, make([]unix.EpollEvent, 1), msec); return err })
	t.returned("epoll_wait", n, err)
	if n == 0 {
		return nil
	}
	t.note(fmt.Sprintf("buffer holds %q", unix.ByteSliceToString(buf)))
	n, err = unix.Read(fd, buf)
	t.returned("read", n, err)
	return nil
}

// readByRing hands over the whole read, and sleeps until it has been done.
func readByRing(r *ring.Ring) model {
	return func(t *timeline, fd int, buf []byte) error {
		r.OnEnter = func(submitted, _ int) { t.returned("io_uring_enter", submitted, nil) }
		r.Push(ring.Transfer(ring.OpRead, fd, buf, 0, 1))
		t.note("SQE READ queued")
		t.note("io_uring_enter() ...")
		if err := r.Submit(1); err != nil {
			return err
		}
		cqe, _ := r.Pop()
		t.returned("CQE result", int(cqe.Result), nil)
		return nil
	}
}

// Models reads five bytes in each of the three ways, from a pipe and from a file in dir.
func (l Lab) Models(dir string) error {
	runtime.LockOSThread() // requests belong to the thread that submitted them
	defer runtime.UnlockOSThread()
	names, models := []string{"blocking", "readiness (epoll)"}, []model{readBlocking, readWhenReady}
	r, denied := newRing(2, 0)
	if denied == nil {
		defer r.Close()
		names, models = append(names, "completion (io_uring)"), append(models, readByRing(r))
	}
	buf, err := fsx.MapMemory(4096)
	if err != nil {
		return err
	}
	defer unix.Munmap(buf) //nolint:errcheck // it only frees

	for _, source := range []struct {
		title string
		open  func(*timeline) (int, error)
	}{
		{fmt.Sprintf("A pipe, to which another thread writes after %v. Times are in microseconds.", writerDelay), slowPipe},
		{"\nA regular file.", func(*timeline) (int, error) { return filledFile(dir) }},
	} {
		var timelines []*timeline
		for _, read := range models {
			t, err := record(read, source.open, buf)
			if err != nil {
				return err
			}
			timelines = append(timelines, t)
		}
		l.Print(source.title + "\n")
		l.printColumns(names, timelines)
	}
	l.Print("\nepoll_wait returns how many descriptors are ready. io_uring_enter returns how many requests it took.")
	l.Print("Neither is a count of bytes: that comes from read, or in the CQE.")
	l.Print("\nepoll says when someone has written to a pipe or a socket. A file has no such writer to wait for,")
	l.Print("so epoll refuses it, although a read may well wait for the disk. A ring does the read itself.")
	if denied != nil {
		l.Print("\nThe io_uring column is missing: " + denied.Error())
	}
	return nil
}

func record(read model, open func(*timeline) (int, error), buf []byte) (*timeline, error) {
	clear(buf)
	t := &timeline{}
	t.mu.Lock() // holds a writer back until the clock has started
	fd, err := open(t)
	t.start = time.Now()
	t.mu.Unlock()
	if err != nil {
		return nil, err
	}
	defer fsx.Close(fd)
	err = read(t, fd, buf)
	t.note(fmt.Sprintf("buffer holds %q", unix.ByteSliceToString(buf)))
	return t, err
}

func slowPipe(t *timeline) (int, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return -1, os.NewSyscallError("pipe", err)
	}
	time.AfterFunc(writerDelay, func() {
		defer fsx.Close(ends[1])
		t.mu.Lock()
		defer t.mu.Unlock()
		t.phases[1], t.phase = []string{fmt.Sprintf("%5d (the data comes)", time.Since(t.start).Microseconds())}, 2
		_, _ = unix.Write(ends[1], []byte(message)) // a failure shows as an empty read
	})
	return ends[0], nil
}

func filledFile(dir string) (int, error) {
	fd, err := fsx.OpenScratch(dir)
	if err == nil {
		if _, err = unix.Pwrite(fd, []byte(message), 0); err != nil {
			fsx.Close(fd)
		}
	}
	if err != nil {
		return -1, problem.Entry("make a scratch file in", dir, err)
	}
	return fd, nil
}

// printColumns lines the timelines up on the coming of the data.
func (l Lab) printColumns(names []string, timelines []*timeline) {
	width := 32
	for _, t := range timelines {
		for _, event := range slices.Concat(t.phases[:]...) {
			width = max(width, len(event)+1)
		}
	}
	row := func(cell func(column int) string) bool {
		line := ""
		for column := range timelines {
			line += fmt.Sprintf("%-*s", width, cell(column))
		}
		if line = strings.TrimRight(line, " "); line != "" {
			l.Print(line)
		}
		return line != ""
	}
	row(func(column int) string { return "      " + names[column] })
	for phase := range 3 {
		for i := 0; row(func(column int) string {
			if events := timelines[column].phases[phase]; i < len(events) {
				return events[i]
			}
			return ""
		}); {
			i++
		}
	}
}
