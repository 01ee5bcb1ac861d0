package filter

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"ringsync/internal/content/lines"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
)

const maxMergeDepth = 16

// Errors that callers tell apart.
var (
	ErrSyntax      error = coded{"bad filter rule", problem.BadRule}
	ErrUnsupported error = coded{"is not supported", problem.RuleUnsupported}
)

// coded has a problem's code, which crosses a connection, and words that fit into a sentence.
type coded struct {
	words string
	code  problem.Code
}

func (c coded) Error() string { return c.words }
func (c coded) Unwrap() error { return c.code }

// Opener opens the file that a merge rule names.
type Opener func(name string) (io.ReadCloser, error)

// merge says how to read a file of rules.
type merge struct {
	name      string
	only      kinds     // if set, every line is a bare pattern of this kind
	noInherit bool      // a directory's rules do not pass to those below
	isCVS     bool      // it holds patterns to exclude, parted by white space
	defaults  modifiers // for the rules in it
	scanFrom  string    // where to start looking for the file, above the root
}

// parser adds rules to a list.
type parser struct {
	list          []rule
	cleared       bool
	addedDirMerge bool
	nul           bool
	cvs           CVS
	perDir        bool      // the rules are one directory's
	defaults      modifiers // of the file that is being read
	open          Opener
	depth         int
}

// Add adds a rule in the syntax of rsync's --filter.
func (r *Rules) Add(line string, open Opener) error {
	p := parser{list: r.list, nul: r.NUL, cvs: r.CVS, open: open}
	err := p.add(line)
	r.list, r.hasDirMerge = p.list, r.hasDirMerge || p.addedDirMerge
	return err
}

// splitRule reads "NAME,MODIFIERS ARGUMENT", or with a one-letter name, "NMODIFIERS ARGUMENT".
func splitRule(line string) (name, modifiers, argument string) {
	head := line
	if end := strings.IndexAny(line, " _"); end >= 0 {
		head, argument = line[:end], line[end+1:]
	}
	if name, modifiers, _ = strings.Cut(head, ","); name == "" {
		return "", "", ""
	}
	long := map[byte]string{'-': "exclude", '+': "include", '.': "merge", ':': "dir-merge", 'P': "protect", '!': "clear", 'H': "hide", 'S': "show", 'R': "risk"}
	if full, ok := long[head[0]]; ok {
		return full, strings.TrimPrefix(head[1:], ","), argument
	}
	return name, modifiers, argument
}

func (p *parser) add(line string) error {
	if line == "" {
		return nil
	}
	name, letters, argument := splitRule(line)
	switch name {
	case "merge", "dir-merge":
		return p.addMerge(name == "dir-merge", letters, argument)
	case "clear":
		if letters+argument != "" {
			return fmt.Errorf("%w: clear takes no argument", ErrSyntax)
		}
		p.list, p.cleared = nil, true
		return nil
	case "include", "show", "risk":
		return p.addModified(name, include, letters, argument)
	case "exclude", "hide", "protect":
		return p.addModified(name, exclude, letters, argument)
	}
	return fmt.Errorf("%w: expected a rule such as include (+), exclude (-), protect (P), merge (.) or dir-merge (:), then a space", ErrSyntax)
}

func (p *parser) addModified(name string, kind kinds, letters, pattern string) error {
	m, isCVS := p.defaults, false
	side := map[string]sides{"hide": sending, "show": sending, "protect": receiving, "risk": receiving}[name]
	if side != 0 && m.sides != 0 {
		return fmt.Errorf("%w: the rule that merges this file has named a side already", ErrSyntax)
	}
	m.sides |= side
	sideIsFixed := m.sides != 0
	for _, letter := range []byte(letters) {
		if letter == 'C' && side == 0 {
			isCVS = true
		} else if err := m.add(letter, sideIsFixed); err != nil {
			return err
		}
	}
	switch {
	case !isCVS:
		return p.addPattern(pattern, kind, m)
	case pattern != "":
		return fmt.Errorf("%w: the modifier C takes no pattern", ErrSyntax)
	}
	return p.addCVS(modifiers{sides: m.sides, perishable: m.perishable})
}

func (p *parser) addPattern(pattern string, kind kinds, m modifiers) error {
	if m.xattr && p.perDir {
		return fmt.Errorf("the filter modifier x in a directory's own file %w", ErrUnsupported)
	}
	added, err := newRsyncRule(pattern, kind)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrSyntax, err)
	}
	added.modifiers = m
	p.list = append(p.list, added)
	return nil
}

func (p *parser) addMerge(perDir bool, letters, path string) error {
	m, excludeItself := merge{defaults: p.defaults}, false
	for _, letter := range []byte(letters) {
		switch letter {
		case '-':
			m.only = exclude
		case '+':
			m.only = include
		case 'n':
			m.noInherit = true
		case 'e':
			excludeItself = true
		case 'C':
			m.isCVS, m.noInherit, path = true, true, cmp.Or(path, cvsIgnoreFile)
		case '!':
			return badModifier(letter)
		case 'x':
			return fmt.Errorf("the filter modifier x on a merge rule %w", ErrUnsupported)
		default:
			if err := m.defaults.add(letter, p.defaults.sides != 0); err != nil {
				return err
			}
		}
	}
	m.name = path
	slash := strings.LastIndexByte(path, '/')
	if slash == len(path)-1 {
		return fmt.Errorf("%w: the rule names no file", ErrSyntax)
	}
	if excludeItself {
		if err := p.addPattern(path[slash+1:], exclude, modifiers{}); err != nil {
			return err
		}
	}
	if !perDir {
		return p.read(&m)
	}
	m.scanFrom, m.name = path[:slash+1], path[slash+1:]
	p.list, p.addedDirMerge = append(p.list, rule{perDir: &m}), true
	return nil
}

func (p *parser) read(m *merge) error {
	if p.depth >= maxMergeDepth {
		return fmt.Errorf("%w: merged files nest more than %d deep", ErrSyntax, maxMergeDepth)
	}
	file, err := p.open(m.name)
	if err != nil {
		return &fs.PathError{Op: "open", Path: m.name, Err: err}
	}
	defer file.Close()
	outer := p.defaults
	p.depth, p.defaults = p.depth+1, m.defaults
	defer func() { p.depth, p.defaults = p.depth-1, outer }()
	if m.isCVS {
		err = lines.Read(file, false, func(line string, _ int) error { return p.addWords(line, m.defaults) })
	} else {
		err = lines.ReadCommented(file, p.nul, func(line string) error {
			if m.only != 0 {
				return p.addPattern(line, m.only, m.defaults)
			}
			return p.add(line)
		})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", text.Quote(m.name), err)
	}
	return nil
}
