package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/text"
	"ringsync/internal/run"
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

// startLog checks where --log-file lies, and opens it. A dry run writes none.
func (o *options) startLog() error {
	if o.logFile == "" {
		return nil
	}
	log := &logFile{path: o.logFile, term: o.term}
	atTop, err := run.CheckOutput(o.req, log.path)
	if err == nil && !o.req.Write.DryRun {
		err = log.open()
	}
	if err != nil && (!atTop || !errors.Is(err, fs.ErrNotExist)) { // unless it lies in a DST that is yet to be made
		return outputError("--log-file", log.path, err)
	}
	if !o.req.Write.DryRun {
		o.term.log = log
	}
	return nil
}

func outputError(flag, path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("%s %s: %w", flag, text.Quote(path), err)
}

// open never makes a file through a symlink, since only the symlink's own place has been checked.
func (l *logFile) open() (err error) {
	const flags = os.O_WRONLY | os.O_APPEND | unix.O_NOCTTY | unix.O_NONBLOCK // a FIFO may have no reader
	l.file, err = os.OpenFile(l.path, flags, 0)
	if errors.Is(err, fs.ErrNotExist) {
		l.file, err = os.OpenFile(l.path, flags|os.O_CREATE|unix.O_NOFOLLOW, 0o600) // it will name what private directories hold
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

func (l *logFile) warn(message string) { l.add("warning: " + text.Error(errors.New(message))) }

func (t *terminal) failAtEnd(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.writeErr == nil {
		t.writeErr = err
	}
}
