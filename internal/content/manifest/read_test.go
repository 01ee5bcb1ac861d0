package manifest

import (
	"strings"
	"testing"
)

func TestTaggedLineWithoutItsHashIsNoHeading(t *testing.T) {
	for first, isHeading := range map[string]bool{"SHA256 (a) = ": false, "MD5(a)= 0123": false, "SHA256 sums (all files)": true} {
		text := first + "\nMD5 (b) = " + strings.Repeat("0", 32) + "\n"
		_, err := new(Parser).Read(strings.NewReader(text), func(Line, int, error) error { return nil })
		if (err == nil) != isHeading {
			t.Errorf("%q: the error is %v", first, err)
		}
	}
}
