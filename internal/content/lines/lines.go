// Package lines reads the lists that people write: filter rules, paths and manifests.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLength leaves room for the deepest path that a walk allows, escaped.
const maxLength = 4 << 20

// Read passes each line that is not empty to use, with its number. A line ends
// in LF, CRLF or CR, or with nul set, in a NUL byte and nothing else. A byte
// order mark is dropped, and UTF-16 that has one is converted.
func Read(r io.Reader, nul bool, use func(line string, number int) error) error {
	return ReadDamaged(r, nul, func(line string, number int, damage error) error {
		if damage != nil {
			return damage
		}
		return use(line, number)
	})
}

// ReadDamaged is Read for a caller that can go on after a line that is not
// text, or is too long. It gets such a line as an empty one, with the damage.
func ReadDamaged(r io.Reader, nul bool, use func(line string, number int, damage error) error) error {
	limit := lengthLimit{split: splitText}
	if nul {
		limit.split = splitNUL
	} else {
		r = transform.NewReader(r, unicode.BOMOverride(transform.Nop)) // bytes that are not UTF-8 may be in a name
	}
	scanner := bufio.NewScanner(r)
	scanner.Buffer(nil, maxLength)
	scanner.Split(limit.next)
	for number := 1; scanner.Scan(); number++ {
		var err error
		switch line := scanner.Text(); {
		case strings.Contains(line, "\x00"):
			err = use("", number, errors.New("a NUL byte, but lines of text were expected"))
		case limit.exceeded:
			err = use("", number, fmt.Errorf("longer than %d MiB", maxLength>>20))
		case line != "":
			err = use(line, number, nil)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	return scanner.Err()
}

// lengthLimit cuts a line that fills the scanner's buffer, and drops the rest of it.
type lengthLimit struct {
	split    bufio.SplitFunc
	searched int  // how many bytes at the start of the buffer are known to end no line
	exceeded bool // the latest line was cut, and its end has not come yet
}

func (l *lengthLimit) next(data []byte, atEOF bool) (int, []byte, error) {
	if l.searched > 0 && !atEOF && len(data) < maxLength { // a long line comes in many reads, and is searched once
		if used, _, _ := l.split(data[l.searched:], false); used == 0 {
			l.searched = len(data) - 1
			return 0, nil, nil
		}
	}
	used, line, err := l.split(data, atEOF)
	l.searched = 0
	switch {
	case used == 0 && len(data) >= maxLength:
		used = len(data) - 1 // the last byte may be the CR of a CRLF
		if !l.exceeded {
			line = data[:used]
		}
		l.exceeded = true
	case used == 0:
		l.searched = len(data) - 1
	case l.exceeded:
		l.exceeded = false
		// The scanner stops if it gets no line at the end of the input, so go on to the next.
		more, line, err := l.split(data[used:], atEOF)
		return used + more, line, err
	}
	return used, line, err
}

// ReadList is Read for rules and paths. It skips blank lines and, as rsync
// does, comments. A NUL-separated list comes from a program, and every entry counts.
func ReadList(r io.Reader, nul bool, use func(line string) error) error {
	return Read(r, nul, func(line string, _ int) error {
		if !nul && (isComment(line) || strings.Trim(line, " \t") == "") {
			return nil
		}
		return use(line)
	})
}

// ReadCommented is ReadList for a list that has comments even between NUL bytes.
func ReadCommented(r io.Reader, nul bool, use func(line string) error) error {
	return ReadList(r, nul, func(line string) error {
		if isComment(line) {
			return nil
		}
		return use(line)
	})
}

func isComment(line string) bool { return line[0] == '#' || line[0] == ';' }

func splitNUL(data []byte, atEOF bool) (int, []byte, error) {
	return cutAt(data, bytes.IndexByte(data, 0), 1, atEOF)
}

func splitText(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.IndexAny(data, "\r\n")
	if end >= 0 && string(data[end:]) == "\r" && !atEOF {
		return 0, nil, nil // an LF may follow
	}
	if end >= 0 && bytes.HasPrefix(data[end:], []byte("\r\n")) {
		return cutAt(data, end, 2, atEOF)
	}
	return cutAt(data, end, 1, atEOF)
}

func cutAt(data []byte, end, width int, atEOF bool) (int, []byte, error) {
	switch {
	case end >= 0:
		return end + width, data[:end], nil
	case atEOF && len(data) > 0:
		return len(data), data, nil
	}
	return 0, nil, nil
}
