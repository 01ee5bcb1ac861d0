// Package manifest writes and parses manifests, whose lines are those of
// xxh128sum, sha256sum and their like. docs/manifests.md defines the format.
package manifest

import (
	"bytes"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"ringsync/internal/content/digest"
)

// Entry is one line.
type Entry struct {
	Path string
	Sum  digest.Sum
	// Hashes is what the sum may have been made with. A line without a tag shows only its length.
	Hashes digest.Set
}

func (e *Entry) digits() []byte { return e.Sum[:e.Hashes.Likeliest().Size()] }

// appendLine adds the line, with its newline, for a path relative to the tree.
func appendLine(out []byte, hashes digest.Set, sum, path []byte) []byte {
	if bytes.ContainsAny(path, "\n\r") {
		out = append(out, '\\')
		path = []byte(strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(string(path)))
	}
	if hashes == digest.MD5.Only() { // without its tag, it would pass for xxh128
		out = append(out, "MD5 (./"...)
		out = append(out, path...)
		out = append(out, ") = "...)
		out = hex.AppendEncode(out, sum)
	} else {
		out = hex.AppendEncode(out, sum)
		out = append(out, "  ./"...)
		out = append(out, path...)
	}
	return append(out, '\n')
}

// IsComment reports a line that holds no entry.
func IsComment(line string) bool {
	return strings.HasPrefix(line, "#") || strings.TrimSpace(line) == ""
}

var errFormat = errors.New("expected an xxh128 hash of 32 hex digits (or a sha256, sha1, md5 or blake3 hash), two spaces and a path")

const littleEndianTag = "XXH128_LE"

// Parse reads one line, without its ending, in the plain or the --tag form.
func Parse(line string) (e Entry, err error) {
	line, escaped := strings.CutPrefix(strings.TrimLeft(line, " \t"), `\`)
	tag, digits, path := split(line)
	size := hex.DecodedLen(len(digits))
	e = Entry{Path: path, Hashes: digest.OfSize(size)}
	if tag != "" {
		e.Hashes &= tagged(tag)
	}
	if e.Hashes == 0 || path == "" {
		return Entry{}, errFormat
	}
	if _, err := hex.Decode(e.Sum[:], []byte(digits)); err != nil {
		return Entry{}, errFormat
	}
	if tag == littleEndianTag {
		slices.Reverse(e.Sum[:size])
	}
	if escaped {
		e.Path, err = unescape(path)
	}
	return e, err
}

func split(line string) (tag, digits, path string) {
	first, rest, _ := strings.Cut(line, " ")
	if strings.HasPrefix(rest, " ") || strings.HasPrefix(rest, "*") {
		return "", first, rest[1:]
	}
	if end := strings.LastIndex(rest, ") = "); end > 0 && rest[0] == '(' && first != "" {
		return first, strings.TrimSpace(rest[end+4:]), rest[1:end]
	}
	return "", "", ""
}

func tagged(tag string) digest.Set {
	switch tag {
	case "XXH128", littleEndianTag:
		return digest.XXH128.Only()
	case "SHA256":
		return digest.SHA256.Only()
	case "SHA1":
		return digest.SHA1.Only()
	case "MD5":
		return digest.MD5.Only()
	case "BLAKE3":
		return digest.BLAKE3.Only()
	}
	return 0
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
