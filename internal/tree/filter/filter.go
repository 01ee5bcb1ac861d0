// Package filter is rsync's include and exclude rules, and git's patterns.
package filter

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const maxPatternLength = 4096

// Rules is a walk.Filter in which the first rule that matches an entry
// decides, and one that none matches is included. The zero value excludes nothing.
type Rules struct {
	// NUL says that the lines of merged files end in a NUL byte.
	NUL bool
	CVS CVS
	// EitherForm lets a pattern of AddPattern match an accent whether that is a character of its own or not.
	EitherForm bool

	list        []rule
	hasDirMerge bool // saves a search of the list in every directory
	view        view
	skipRoot    bool // the root's own merge files do not count
}

// kinds tells the kinds of rule apart. 0 is none.
type kinds uint8

const (
	include kinds = iota + 1
	exclude
)

type rule struct {
	pattern
	modifiers
	kind     kinds
	composed bool   // it is in Unicode's form C, and is matched against a path in that form
	given    string // the pattern, as it was written
	// An anchored pattern from a directory's own file starts at that directory.
	// below is its path relative to the root, or above is the root's relative to it.
	below, above string

	// A dir-merge rule has no pattern, and stands for the rules found so far.
	perDir *merge
	found  []rule
}

// Include adds a rule that keeps what the pattern matches.
func (r *Rules) Include(pattern string) error { return r.addPlain(pattern, include) }

// Exclude adds a rule that leaves out what the pattern matches.
func (r *Rules) Exclude(pattern string) error { return r.addPlain(pattern, exclude) }

// addPlain lets "+ " or "- " in front override the kind, and "!" clear the rules so far.
func (r *Rules) addPlain(text string, kind kinds) error {
	switch text {
	case "":
		return nil
	case "!":
		r.list = nil
		return nil
	}
	pattern, includes := ReadKind(text, kind == include)
	added, err := newRsyncRule(pattern, kindOf(includes))
	if err == nil {
		r.list = append(r.list, added)
	}
	return err
}

// ReadKind takes "+ " or "- " from the front of a rule, where it overrides the default.
func ReadKind(line string, byDefault bool) (pattern string, includes bool) {
	if strings.HasPrefix(line, "+ ") || strings.HasPrefix(line, "- ") {
		return line[2:], line[0] == '+'
	}
	return line, byDefault
}

// ReadTyped reads a rule as people type it. "+ " or "- " in front overrides the
// kind, and ./name means /name, where rsync would never match it.
func ReadTyped(line string, byDefault bool) (pattern string, includes bool) {
	pattern, includes = ReadKind(line, byDefault)
	if !strings.HasPrefix(pattern, "./") {
		return pattern, includes
	}
	for strings.HasPrefix(pattern, "./") {
		pattern = strings.TrimLeft(pattern[1:], "/")
	}
	return "/" + pattern, includes
}

// AddPattern adds an include or an exclude rule. All of text is the pattern.
func (r *Rules) AddPattern(text string, includes bool) error {
	composed := r.EitherForm && !isASCII(text)
	if composed {
		text = norm.NFC.String(text)
	}
	added, err := newRule(text, kindOf(includes))
	if added.composed = composed; err == nil {
		r.list = append(r.list, added)
	}
	return err
}

func kindOf(includes bool) kinds {
	if includes {
		return include
	}
	return exclude
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

func newRule(text string, kind kinds) (rule, error) {
	switch {
	case text == "":
		return rule{}, errors.New("the rule has no pattern")
	case len(text) > maxPatternLength:
		return rule{}, fmt.Errorf("a pattern may have at most %d bytes", maxPatternLength)
	}
	p, err := compile(text)
	if err != nil {
		p, err = pattern{literal: "\x00", dirOnly: p.dirOnly}, malformed{err} // which no name holds
	}
	return rule{pattern: p, kind: kind, given: text}, err
}

// malformed is the error of a pattern whose wildcards make no sense.
type malformed struct{ error }

// newRsyncRule takes a malformed pattern as rsync does: it matches nothing. Files
// that work with rsync have them, such as any .gitignore with macOS's "Icon[\r]".
func newRsyncRule(text string, kind kinds) (rule, error) {
	added, err := newRule(text, kind)
	if errors.As(err, new(malformed)) {
		return added, nil
	}
	return added, err
}

// IsEmpty reports that there are no rules.
func (r *Rules) IsEmpty() bool { return len(r.list) == 0 }

// Excludes reports whether the rules leave out the entry at path, which is
// relative to the root. It judges that entry alone, not the directories above it.
func (r *Rules) Excludes(path string, isDir bool) bool {
	entry := newSubject(path, isDir)
	return r.firstMatch(r.list, &entry) == exclude
}

// Judge is Excludes, and also reports whether any rule matches.
func (r *Rules) Judge(path string, isDir bool) (excluded, matched bool) {
	entry := newSubject(path, isDir)
	kind := r.firstMatch(r.list, &entry)
	return kind == exclude, kind != 0
}

func (r *Rules) firstMatch(list []rule, asNamed *subject) kinds {
	var composed subject
	for i := range list {
		entry := asNamed
		if list[i].composed {
			if composed.path == "" {
				composed = newSubject(norm.NFC.String(entry.path), entry.isDir)
			}
			entry = &composed
		}
		switch one := &list[i]; {
		case !one.mayMatch(entry):
			if one.negated && r.view.counts(one.modifiers) {
				return one.kind
			}
		case one.perDir != nil:
			if kind := r.firstMatch(one.found, asNamed); kind != 0 {
				return kind
			}
		case r.view.counts(one.modifiers):
			if rest, ok := strings.CutPrefix(entry.path, one.below); ok && one.matches(one.above+rest, entry.name, entry.isDir) != one.negated {
				return one.kind
			}
		}
	}
	return 0
}
