// Package manifest writes and parses manifests, whose lines are those of
// xxh128sum, sha256sum and their like. docs/dev/formats.md defines the format.
package manifest

import (
	"bytes"
	"encoding/hex"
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
