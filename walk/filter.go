package walk

import (
	"errors"
	"fmt"
	"strings"
)

const maxPatternLength = 4096

// Filter is a list of include and exclude rules with rsync's meaning: the
// first rule that matches an entry decides, and one that none matches is
// included. The zero value, and nil, exclude nothing.
type Filter struct{ rules []rule }

type rule struct {
	pattern
	exclude bool
}

// Include adds a rule that keeps what the pattern matches.
func (f *Filter) Include(pattern string) error { return f.add(pattern, false) }

// Exclude adds a rule that leaves out what the pattern matches.
func (f *Filter) Exclude(pattern string) error { return f.add(pattern, true) }

// add lets "+ " or "- " in front override the kind, and "!" clear the rules so far.
func (f *Filter) add(text string, exclude bool) error {
	switch {
	case text == "":
		return nil
	case text == "!":
		f.rules = nil
		return nil
	case strings.HasPrefix(text, "+ "), strings.HasPrefix(text, "- "):
		text, exclude = text[2:], text[0] == '-'
	}
	switch {
	case text == "":
		return errors.New("the rule has no pattern")
	case len(text) > maxPatternLength:
		return fmt.Errorf("a pattern may have at most %d bytes", maxPatternLength)
	}
	p, err := compile(text)
	if err == nil {
		f.rules = append(f.rules, rule{p, exclude})
	}
	return err
}

// Excludes reports whether the rules leave out the entry at path, which leads
// from the root. It judges that entry alone, not the directories above it.
func (f *Filter) Excludes(path string, isDir bool) bool {
	if f == nil {
		return false
	}
	for i := range f.rules {
		if f.rules[i].matches(path, isDir) {
			return f.rules[i].exclude
		}
	}
	return false
}
