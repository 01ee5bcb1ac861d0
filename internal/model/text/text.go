// Package text makes file names safe to print.
package text

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Quote returns an ordinary name as it is. One that a terminal might act on,
// or that is not UTF-8, comes back in double quotes with Go's escapes.
func Quote(name string) string {
	if name == "" || name[0] == '"' || !printable(name) {
		return strconv.Quote(name)
	}
	return name
}

func printable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsGraphic(r) })
}

// Error describes err in one line that is safe to print, whoever wrote it.
func Error(err error) string {
	message := err.Error()
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		message = strings.Replace(message, pathErr.Error(), pathErr.Op+" "+Quote(pathErr.Path)+": "+pathErr.Err.Error(), 1)
	}
	if printable(message) {
		return message
	}
	escaped := strconv.QuoteToGraphic(message)
	return escaped[1 : len(escaped)-1]
}
