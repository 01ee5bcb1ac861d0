package ssh

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
)

// Before the frames, each end says one line of text. See docs/dev/protocol.md.

// Version is that of these lines. All that follows them is settled by the build; see build.go.
const Version = 2

const (
	// mark starts each line of the far end's that is meant for us. A login shell may print others first.
	mark         = "ringsync-"
	longestLine  = 4 << 10
	longestNoise = 1 << 20
	// longestTimeout is the most that a server waits for a silent client, whatever that asks for.
	longestTimeout = time.Hour
)

// knock is what a client says before it has heard anything. A forced command that waits for
// another protocol, as an SFTP server does, ends on reading it. A shell takes it for a comment.
const knock = "# ringsync"

// readLine reads no byte past the line, since frames follow it. With an error, it returns what had come.
func readLine(r io.Reader) (string, error) {
	var line []byte
	for one := make([]byte, 1); len(line) < longestLine; line = append(line, one[0]) {
		if _, err := io.ReadFull(r, one); err != nil {
			return string(line), err
		}
		if one[0] == '\n' {
			break
		}
	}
	return string(line), nil
}

// readMarked returns the next line that is meant for us, as its first word and the rest.
// With an error, the rest is the last few other lines, which may give the reason.
func readMarked(r io.Reader) (word, rest string, err error) {
	const linesKept, longestKept = 3, 300
	var last []string
	for noise := 0; noise < longestNoise; {
		line, err := readLine(r)
		unmarked, marked := strings.CutPrefix(line, mark)
		word, rest, _ = strings.Cut(unmarked, " ")
		if err == nil && marked && slices.Contains([]string{"protocol", "missing", "ready", "nowhere", "unrunnable", "unnamed", "exposed", "joined"}, strings.TrimSpace(word)) {
			return word, rest, nil
		}
		noise += len(line) + 1
		if line = strings.TrimSpace(line); line != "" {
			last = append(last[max(0, len(last)+1-linesKept):], line[:min(len(line), longestKept)])
		}
		if err != nil {
			return "", strings.Join(last, " "), err
		}
	}
	return "", "", errors.New("it prints without end, and not what ringsync would")
}

// start is the line with which a client begins a session.
type start struct {
	timeout        time.Duration // the client's own; 0 for none
	bytesPerSecond int64
	// secret lets further channels join.
	secret string
}

const startFormat, joinFormat = "start %d %d %d %s", "join %s"

func (s start) String() string {
	return fmt.Sprintf(startFormat, Version, s.timeout.Milliseconds(), s.bytesPerSecond, s.secret)
}

func parseStart(line string) (s start, err error) {
	var version int
	var millis int64
	_, err = fmt.Sscanf(line, startFormat, &version, &millis, &s.bytesPerSecond, &s.secret)
	if err != nil || version != Version {
		return s, wire.Malformed("its first line is not that of a ringsync which this one can serve")
	}
	s.timeout = time.Duration(min(max(millis, 0), longestTimeout.Milliseconds())) * time.Millisecond
	return s, nil
}

// serverTimeout is how long the server waits for a silent client.
func (s start) serverTimeout() time.Duration {
	return min(max(cmp.Or(s.timeout, longestTimeout), request.ShortestTimeout), longestTimeout)
}

// options returns those of one end, which waits for timeout.
func (s start) options(timeout time.Duration) wire.Options {
	const beatsPerTimeout, longestPause = 4, time.Second // a server gives way to another run after a few of those
	return wire.Options{Timeout: timeout, Heartbeat: min(s.serverTimeout()/beatsPerTimeout, longestPause), BytesPerSecond: s.bytesPerSecond}
}

func newSecret() (string, error) {
	secret := make([]byte, 32)
	_, err := unix.Getrandom(secret, 0)
	return hex.EncodeToString(secret), err
}
