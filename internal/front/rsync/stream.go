package rsync

import (
	"bufio"
	"io"
	"strings"
	"sync"
	"time"
)

const flushInterval = 100 * time.Millisecond

// stream buffers for a moment, since a system call for each line would slow the workers.
type stream struct {
	mu      sync.Mutex
	to      *bufio.Writer
	flusher *time.Timer // set while there is something to flush
	midLine bool        // a progress line is showing
}

func newStream(to io.Writer) *stream { return &stream{to: bufio.NewWriter(to)} }

func (s *stream) write(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.midLine && text[0] != '\r' {
		text = "\n" + text
	}
	s.midLine = !strings.HasSuffix(text, "\n")
	_, _ = s.to.WriteString(text) // the flush reports it
	if s.flusher == nil {
		s.flusher = time.AfterFunc(flushInterval, func() { _ = s.flush() }) // a later flush has the same error
	}
}

// endProgress ends a progress line, so that an error starts a line of its own where both streams are read as one.
func (s *stream) endProgress() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.midLine {
		_ = s.to.WriteByte('\n') // the flush reports it
	}
	s.midLine = false
}

// flush returns the first error of any write.
func (s *stream) flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flusher = nil
	return s.to.Flush()
}
