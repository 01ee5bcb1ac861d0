package filter

import (
	"fmt"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

func TestFewRulesReachTheMatcher(t *testing.T) {
	for _, shape := range []string{"name%d*", "*foo%d*", "a/b%d*/c", "[a-f]%dx[yz]*", "**/gen%d/**", "*.e%d", "name%d"} {
		var rules Rules
		for i := range 1000 {
			testenv.Check(t, rules.Exclude(fmt.Sprintf(shape, i)))
		}
		tried := 0
		for i := range 100 {
			entry := newSubject(fmt.Sprintf("dir/name_%d.txt", i*37), false)
			for _, one := range rules.list {
				if one.mayMatch(&entry) {
					tried++
				}
			}
		}
		if tried > 5000 {
			t.Errorf("%s: %d of 100000 pairs were matched in full", shape, tried)
		}
	}
}

// Trying every way to share the name among the stars would not end.
func TestManyStars(t *testing.T) {
	for _, piece := range []string{"*a", "**a", "**a*a"} {
		var rules Rules
		testenv.Check(t, rules.Exclude(strings.Repeat(piece, 40)+"b*"))
		if name := "ab" + strings.Repeat("a", 250); rules.Excludes(name, false) || !rules.Excludes(name+"b", false) {
			t.Errorf("%q is matched wrongly", piece)
		}
	}
}
