// Package manifest writes and parses the lines of a manifest, which are
// those of xxh128sum. docs/manifests.md defines the format.
package manifest

import (
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"ringsync/internal/digest"
)

// Line returns the line, with its newline, for a path relative to the tree.
func Line(sum digest.Sum, path string) string {
	mark := ""
	if strings.ContainsAny(path, "\n\r") {
		mark, path = `\`, strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(path)
	}
	return mark + hex.EncodeToString(sum[:]) + "  ./" + path + "\n"
}

// IsComment reports a line that holds no entry.
func IsComment(line string) bool {
	return strings.HasPrefix(line, "#") || strings.TrimSpace(line) == ""
}

var errFormat = errors.New("expected an xxh128 hash of 32 hex digits, two spaces and a path")

// Parse reads one line, without its ending, in xxh128sum's plain or --tag form.
func Parse(line string) (sum digest.Sum, path string, err error) {
	line, escaped := strings.CutPrefix(strings.TrimLeft(line, " \t"), `\`)
	hash, path, littleEndian := split(line)
	if len(hash) != hex.EncodedLen(len(sum)) || path == "" {
		return sum, "", errFormat
	}
	if _, err := hex.Decode(sum[:], []byte(hash)); err != nil {
		return sum, "", errFormat
	}
	if littleEndian {
		slices.Reverse(sum[:])
	}
	if escaped {
		path, err = unescape(path)
	}
	return sum, path, err
}

func split(line string) (hash, path string, littleEndian bool) {
	first, rest, _ := strings.Cut(line, " ")
	if first == "XXH128" || first == "XXH128_LE" {
		if end := strings.LastIndex(rest, ") = "); end > 0 && rest[0] == '(' {
			return strings.TrimSpace(rest[end+4:]), rest[1:end], first == "XXH128_LE"
		}
	} else if strings.HasPrefix(rest, " ") || strings.HasPrefix(rest, "*") {
		return first, rest[1:], false
	}
	return "", "", false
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
