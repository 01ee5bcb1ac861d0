package filter

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// pattern is one of rsync's wildcard patterns. It matches bytes, not characters.
type pattern struct {
	// What the literal parts need in an entry's path, and in its own name.
	inPath, inName fingerprint

	dirOnly  bool
	anchored bool // it must match from the root
	andBelow bool // it ended in ***, so dir/*** matches dir too

	literal string // the whole pattern, if steps is nil
	steps   []step
	// names is how many names at the end of a path the steps can match. With a
	// ** it is 0, and unless they are anchored the steps start with **/.
	names int
}

func compile(text string) (p pattern, err error) {
	if len(text) > 1 {
		text, p.dirOnly = strings.CutSuffix(text, "/")
	}
	text, p.anchored = strings.CutPrefix(text, "/")
	if !strings.ContainsAny(text, "*?[") { // a backslash is then an ordinary byte
		p.literal = text
		p.inName.add(lastNames(text, 1))
		p.inPath.add(text)
		return p, nil
	}

	p.andBelow = strings.HasSuffix(text, "***")
	if rest := strings.TrimLeft(text, "*"); !p.anchored && strings.HasPrefix(text, "**") && strings.HasPrefix(rest, "/") {
		text = rest[1:] // **/name matches at the top too
	}
	if p.steps, err = parseSteps(text); err != nil {
		return p, err
	}
	p.takeFingerprints()
	p.names = 1
	for _, s := range p.steps {
		if s.stars == 2 {
			p.names = 0
			break
		}
		if s.isLiteral() && s.only == '/' {
			p.names++
		}
	}
	if p.names == 0 && !p.anchored {
		p.steps = append([]step{{stars: 2}, {only: '/'}}, p.steps...)
	}
	return p, nil
}

// takeFingerprints leaves slashes out, since dir/*** matches a path without one.
func (p *pattern) takeFingerprints() {
	var run []byte
	for _, s := range p.steps {
		if s.isLiteral() && s.only != '/' {
			run = append(run, s.only)
			pair := string(run[max(0, len(run)-2):])
			p.inPath.add(pair)
			p.inName.add(pair)
			continue
		}
		run = run[:0]
		if s.stars == 2 || s.isLiteral() {
			p.inName = fingerprint{}
		}
	}
	if p.andBelow {
		p.inName = fingerprint{}
	}
}

func (p *pattern) mayMatch(s *subject) bool {
	return s.namePrint.covers(p.inName) && s.pathPrint.covers(p.inPath) && (s.isDir || !p.dirOnly)
}

// matches is for a path that mayMatch has let through, and name is its last.
func (p *pattern) matches(path, name string, isDir bool) bool {
	if p.steps == nil {
		before, found := strings.CutSuffix(path, p.literal)
		return found && (before == "" || !p.anchored && strings.HasSuffix(before, "/"))
	}
	if p.andBelow && isDir {
		path, name = path+"/", ""
	}
	switch {
	case p.anchored:
		return matchSteps(p.steps, path)
	case p.names == 1:
		return matchSteps(p.steps, name)
	case p.names > 1:
		return matchSteps(p.steps, lastNames(path, p.names))
	}
	return matchSteps(p.steps[2:], path) || matchSteps(p.steps, path)
}

func parseSteps(text string) ([]step, error) {
	steps := make([]step, 0, len(text))
	for text != "" {
		next, used := step{only: text[0]}, 1
		switch text[0] {
		case '*':
			used = len(text) - len(strings.TrimLeft(text, "*"))
			next.stars = uint8(min(used, 2))
		case '?':
			next.takes = newClass(&[256]bool{}, true)
		case '\\':
			if len(text) == 1 {
				return nil, errors.New(`the pattern ends in a lone \`)
			}
			next.only, used = text[1], 2
		case '[':
			var err error
			if next.takes, used, err = parseClass(text); err != nil {
				return nil, err
			}
		}
		steps, text = append(steps, next), text[used:]
	}
	return steps, nil
}

// newClass never takes a slash.
func newClass(members *[256]bool, negated bool) *byteSet {
	class := &byteSet{}
	for b, member := range members {
		if member != negated && b != '/' {
			class.add(byte(b))
		}
	}
	return class
}

// parseClass reads the [...] that text starts with.
func parseClass(text string) (class *byteSet, used int, err error) {
	var members [256]bool
	negated := strings.HasPrefix(text, "[!") || strings.HasPrefix(text, "[^")
	first := 1
	if negated {
		first++
	}
	next := func() byte { // one member, which may be escaped
		if text[used] == '\\' && used+1 < len(text) {
			used++
		}
		used++
		return text[used-1]
	}
	for used = first; used < len(text) && (used == first || text[used] != ']'); {
		if end := strings.IndexByte(text[used:], ']'); strings.HasPrefix(text[used:], "[:") && end > 2 && text[used+end-1] == ':' {
			if err := addNamedClass(&members, text[used+2:used+end-1]); err != nil {
				return nil, 0, err
			}
			used += end + 1
			continue
		}
		low := next()
		members[low] = true
		if used+1 < len(text) && text[used] == '-' && text[used+1] != ']' {
			used++
			for b, high := int(low), int(next()); b <= high; b++ {
				members[b] = true
			}
		}
	}
	if text == "[" {
		return nil, 0, errors.New(`the pattern has a [ with no ]; write \[ for the character itself, or ? for a carriage return in brackets, which ends the line`)
	}
	if used == len(text) {
		return nil, 0, errors.New(`the pattern has a [ with no ]; write \[ for the character itself`)
	}
	return newClass(&members, negated), used + 1, nil
}

func addNamedClass(members *[256]bool, name string) error {
	const known = " alnum alpha blank cntrl digit graph lower print punct space upper xdigit "
	if strings.Contains(name, " ") || !strings.Contains(known, " "+name+" ") {
		return fmt.Errorf("the pattern has an unknown class %q", "[:"+name+":]")
	}
	class := regexp.MustCompile("[[:" + name + ":]]")
	for b := range utf8.RuneSelf {
		members[b] = members[b] || class.Match([]byte{byte(b)})
	}
	return nil
}
