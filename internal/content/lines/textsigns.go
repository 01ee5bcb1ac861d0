package lines

import (
	"bytes"
	"io"
)

// TextSigns watches a list that should be NUL-separated for signs that it is text.
type TextSigns struct {
	Reader io.Reader

	head            []byte
	nul, lineEnding bool
}

func (t *TextSigns) Read(buf []byte) (int, error) {
	n, err := t.Reader.Read(buf)
	t.head = append(t.head, buf[:min(n, 2-len(t.head))]...)
	t.nul = t.nul || bytes.IndexByte(buf[:n], 0) >= 0
	t.lineEnding = t.lineEnding || !t.nul && bytes.ContainsAny(buf[:n], "\r\n")
	return n, err
}

// LooksLikeText reports that what was read has lines and no NUL, or is UTF-16.
func (t *TextSigns) LooksLikeText() bool {
	return t.lineEnding && !t.nul || string(t.head) == "\xff\xfe" || string(t.head) == "\xfe\xff"
}
