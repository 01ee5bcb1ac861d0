package manifest

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ringsync/internal/content/digest"
)

const (
	blanks          = " \t"
	hexDigits       = "0123456789abcdefABCDEF"
	littleEndianTag = "XXH128_LE"
)

var errFormat = errors.New("expected an xxh128 hash of 32 hex digits (or an md5, sha1, sha2 or blake3 hash), a space and a path")

// A Line is an entry as some tool wrote it. Tools do not say by which rules they wrote
// a path, so Path is the likeliest reading, and only the tree can show that another was meant.
type Line struct {
	Entry
	OtherPaths []string
}

// Parser reads the lines of one manifest, in order.
type Parser struct {
	// IsBag says that the manifest is named as BagIt's are, which write some bytes of a path as %XX.
	IsBag bool

	// As in sha256sum, the first plain line settles whether a space or a star comes ahead of each path.
	isSettled, lacksMarks bool
}

// IsComment reports a line that holds no entry.
func IsComment(line string) bool {
	line = trimStart(line)
	return strings.TrimSpace(line) == "" || line[0] == '#' || line[0] == ';'
}

// trimStart also drops a byte order mark, which files that were joined have in the middle.
func trimStart(line string) string { return strings.TrimLeft(line, blanks+"\ufeff") }

// Parse reads a line that stands alone.
func Parse(text string) (Entry, error) {
	line, err := new(Parser).Parse(text)
	return line.Entry, err
}

// Parse reads the next line, without its ending.
func (p *Parser) Parse(text string) (line Line, err error) {
	text, isEscaped := strings.CutPrefix(trimStart(text), `\`)
	var paths []string
	if end := strings.IndexAny(text, blanks); end > 0 && strings.Trim(text[:end], hexDigits) == "" {
		if line.Entry, err = parseSum(text[:end]); err == nil {
			paths = p.plainPaths(text[end+1:])
		}
	} else {
		line.Entry, err = parseTagged(text)
		paths = []string{line.Path}
	}
	if err != nil {
		return Line{}, err
	}
	var readings []string
	for _, path := range paths {
		if isEscaped {
			if path, err = unescape(path); err != nil {
				return Line{}, err
			}
		}
		for _, reading := range p.readings(path) {
			if reading != "" && !slices.Contains(readings, reading) {
				readings = append(readings, reading)
			}
		}
	}
	if len(readings) == 0 {
		return Line{}, errFormat
	}
	line.Path, line.OtherPaths = readings[0], readings[1:]
	return line, nil
}

// plainPaths takes what follows the hash and one blank.
func (p *Parser) plainPaths(rest string) []string {
	hasMark := len(rest) > 1 && (rest[0] == ' ' || rest[0] == '*')
	if !p.isSettled {
		p.isSettled, p.lacksMarks = true, !hasMark
	}
	unpadded := strings.TrimLeft(rest, blanks) // BagIt allows any number of blanks
	switch {
	case strings.HasPrefix(rest, " ./"): // our own lines have one reading
		return []string{rest[1:]}
	case p.IsBag && !strings.HasPrefix(rest, "*"):
		return []string{unpadded, strings.TrimPrefix(rest, " ")}
	case !hasMark && unpadded != "":
		return []string{rest, unpadded}
	case !hasMark:
		return nil
	case p.lacksMarks:
		return []string{rest, rest[1:], unpadded}
	}
	return []string{rest[1:], unpadded, rest}
}

// readings returns what a path may stand for, the likeliest first.
func (p *Parser) readings(path string) []string {
	readings := []string{path}
	if strings.HasPrefix(path, "./") && !p.IsBag {
		return readings
	}
	if strings.Contains(path, "%") {
		readings = append(readings, strings.NewReplacer("%0A", "\n", "%0a", "\n", "%0D", "\r", "%0d", "\r", "%25", "%").Replace(path))
		if p.IsBag && !strings.HasPrefix(path, "./") { // the other way is for the many bags that leave % as it is
			slices.Reverse(readings)
		}
	}
	if strings.Contains(path, `\`) && !strings.HasPrefix(path, "./") {
		readings = append(readings, strings.ReplaceAll(path, `\`, "/"))
	}
	return readings
}

// parseTagged reads "SHA256 (path) = digits", in which the blanks are optional.
func parseTagged(text string) (Entry, error) {
	tag, rest, _ := strings.Cut(text, "(")
	end := strings.LastIndexByte(rest, ')')
	digits, hasSign := strings.CutPrefix(strings.TrimLeft(rest[end+1:], blanks), "=")
	if end < 0 || !hasSign {
		return Entry{}, errFormat
	}
	tag = strings.TrimRight(tag, blanks)
	algorithm, err := digest.Parse(strings.Replace(tag, littleEndianTag, "XXH128", 1))
	if err != nil {
		return Entry{}, fmt.Errorf("unknown hash %.20q: %w", tag, err)
	}
	e, err := parseSum(strings.TrimSpace(digits))
	if err != nil || !e.Hashes.Has(algorithm) {
		return Entry{}, fmt.Errorf("expected a hash of %d hex digits for %v", 2*algorithm.Size(), algorithm)
	}
	if tag == littleEndianTag {
		slices.Reverse(e.Sum[:algorithm.Size()])
	}
	e.Path, e.Hashes = rest[:end], algorithm.Only()
	return e, nil
}

func parseSum(digits string) (Entry, error) {
	e := Entry{Hashes: digest.OfSize(hex.DecodedLen(len(digits)))}
	if e.Hashes == 0 {
		return Entry{}, errFormat
	}
	if _, err := hex.Decode(e.Sum[:], []byte(digits)); err != nil {
		return Entry{}, errFormat
	}
	return e, nil
}

func unescape(path string) (string, error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(path, `\`)
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		if after == "" || strings.IndexByte(`\nr`, after[0]) < 0 {
			return "", errors.New(`the only escapes in a path are \\, \n and \r`)
		}
		out.WriteByte("\\\n\r"[strings.IndexByte(`\nr`, after[0])])
		path = after[1:]
	}
}
