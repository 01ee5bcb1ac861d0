package rsync

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"ringsync/internal/front/argv"
)

const dateAndTime = "2006/01/02 15:04:05"

// logFile is --log-file. A nil one takes everything, and writes nothing.
type logFile struct {
	file   *os.File
	stream *stream
	pid    int
}

func openLog(path string) (*logFile, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return nil, fmt.Errorf("failed to open log-file: %w", err)
	}
	return &logFile{file, newStream(file), os.Getpid()}, nil
}

// logNamedIn finds the log of a command line that was refused, since some clients read nothing else.
func logNamedIn(args []string) (path string) {
	for _, token := range argv.Tokens(args, newParser(new(command).flags()).takesValue) {
		if token.Flag == "--log-file" {
			path = token.Value
		}
	}
	return path
}

// add stamps each line that is not empty.
func (l *logFile) add(lines string) {
	if l == nil {
		return
	}
	for line := range strings.SplitSeq(lines, "\n") {
		if line != "" {
			l.stream.write(fmt.Sprintf("%s [%d] %s\n", time.Now().Format(dateAndTime), l.pid, line))
		}
	}
}

func (l *logFile) flush() error {
	if l == nil {
		return nil
	}
	return l.stream.flush()
}

func (l *logFile) close() error {
	if l == nil {
		return nil
	}
	return cmp.Or(l.flush(), l.file.Close())
}
