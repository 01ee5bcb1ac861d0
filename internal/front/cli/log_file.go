package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/front/wording"
	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
)

// logFile is the file of --log-file. A nil one takes lines and drops them.
type logFile struct {
	path string
	term *terminal

	mu      sync.Mutex
	file    *os.File // nil until the run has made the directory that it lies in
	waiting []byte
	failed  bool
}

// open never makes a file through a symlink, since only the symlink's own place has been checked.
func (l *logFile) open() (err error) {
	const flags = os.O_WRONLY | os.O_APPEND | unix.O_NOCTTY | unix.O_NONBLOCK // a FIFO may have no reader
	l.file, err = os.OpenFile(l.path, flags, 0)
	if errors.Is(err, fs.ErrNotExist) {
		l.file, err = os.OpenFile(l.path, flags|os.O_CREATE|unix.O_NOFOLLOW, 0o666)
	}
	return err
}

// add writes a line at once and in one call, so that runs can share a log, and a kill loses nothing.
func (l *logFile) add(line string) {
	if l != nil {
		l.report(l.write(line))
	}
}

func (l *logFile) write(line string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = fmt.Appendf(l.waiting, "%s [%d] %s\n", time.Now().Format(time.RFC3339), os.Getpid(), line)
	var err error
	if l.file == nil {
		if err = l.open(); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	if err == nil {
		_, err = l.file.Write(l.waiting)
	}
	l.waiting = l.waiting[:0]
	return err
}

// flush finds the errors that a filesystem reports late. The file stays open for the command's last words.
func (l *logFile) flush() {
	if l == nil {
		return
	}
	l.mu.Lock()
	var err error
	if l.file != nil {
		err = l.file.Sync()
	} else if len(l.waiting) > 0 {
		err = &fs.PathError{Op: "open", Path: l.path, Err: unix.ENOENT}
	}
	l.mu.Unlock()
	if !errors.Is(err, unix.EINVAL) { // a pipe or a terminal
		l.report(err)
	}
}

// report tells of the first error, and has the command fail when it ends.
func (l *logFile) report(err error) {
	if err == nil {
		return
	}
	l.mu.Lock()
	first := !l.failed
	l.failed = true
	l.mu.Unlock()
	if first {
		l.term.failure(fmt.Errorf("--log-file: %w", err))
		l.term.failAtEnd(fmt.Errorf("the log %s is incomplete", text.Quote(l.path)))
	}
}

// listen adds what the terminal is not told. The terminal itself logs each problem that it prints.
func (l *logFile) listen(sink event.Sink, dest string) event.Sink {
	if l == nil {
		return sink
	}
	if sink.Warning == nil {
		sink.Warning = func(p *problem.Problem) { l.warn(wording.Sentence(p)) }
	}
	show := sink.Action
	sink.Action = func(a event.Action) {
		if a.Verb != event.NotEmpty {
			l.add(actionRecord(a, dest).Text())
		}
		if show != nil {
			show(a)
		}
	}
	return sink
}

func (l *logFile) warn(message string) { l.add("warning: " + text.Error(errors.New(message))) }

func (t *terminal) failAtEnd(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.writeErr == nil {
		t.writeErr = err
	}
}
