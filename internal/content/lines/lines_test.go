package lines_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"ringsync/internal/content/lines"
)

func read(input string, nul bool) (got string, err error) {
	err = lines.Read(iotest.HalfReader(strings.NewReader(input)), nul, func(line string, number int) error {
		got += fmt.Sprintf("%d:%s;", number, line)
		return nil
	})
	return got, err
}

func TestListsAsEditorsSaveThem(t *testing.T) {
	for _, input := range []string{"a\n\nb", "a\r\n\r\nb\r\n", "a\r\rb\r", "\xef\xbb\xbfa\n\nb\n", "\xff\xfea\x00\n\x00\n\x00b\x00"} {
		if got, err := read(input, false); got != "1:a;3:b;" || err != nil {
			t.Errorf("%q: got %q, %v", input, got, err)
		}
	}
	if got, err := read("a\r\n\x00\xe9\x00", true); got != "1:a\r\n;2:\xe9;" || err != nil {
		t.Errorf("NUL-separated: got %q, %v", got, err)
	}
}

func TestBadLinesAreNamed(t *testing.T) {
	for input, want := range map[string]string{"a\nb\x00c": "line 2: a NUL", "a\n" + strings.Repeat("x", 5<<20): "line 2: longer than 4 MiB"} {
		if _, err := read(input, false); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReadingGoesOnAfterALongLine(t *testing.T) {
	const limit = 4 << 20
	for _, length := range []int{limit - 1, limit, 2*limit - 2} { // a CRLF straddles the buffer's end, or just misses it
		got := ""
		err := lines.ReadDamaged(strings.NewReader(strings.Repeat("x", length)+"\r\nb\r\nc"), false, func(line string, number int, damage error) error {
			got += fmt.Sprintf("%d:%s:%v;", number, line, damage != nil)
			return nil
		})
		if got != "1::true;2:b:false;3:c:false;" || err != nil {
			t.Errorf("length %d: got %.80q, %v", length, got, err)
		}
	}
}
