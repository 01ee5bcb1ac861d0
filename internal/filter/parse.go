package filter

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"ringsync/internal/lines"
	"ringsync/internal/text"
)

const maxMergeDepth = 16

// Errors that callers tell apart.
var (
	ErrSyntax      = errors.New("bad filter rule")
	ErrUnsupported = errors.New("is not supported")
)

// Opener opens the file that a merge rule names.
type Opener func(name string) (io.ReadCloser, error)

// merge says how to read a file of rules.
type merge struct {
	name      string
	only      kinds  // if set, every line is a bare pattern of this kind
	noInherit bool   // a directory's rules do not pass to those below
	scanFrom  string // where to start looking for the file, above the root
}

// parser adds rules to a list.
type parser struct {
	list          []rule
	cleared       bool
	addedDirMerge bool
	nul           bool
	open          Opener
	depth         int
}

// Add adds a rule in the syntax of rsync's --filter.
func (r *Rules) Add(line string, open Opener) error {
	p := parser{list: r.list, nul: r.NUL, open: open}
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
	name, modifiers, argument := splitRule(line)
	switch name {
	case "merge", "dir-merge":
		return p.addMerge(name == "dir-merge", modifiers, argument)
	case "hide", "show", "risk":
		return fmt.Errorf("the filter rule %s %w", name, ErrUnsupported)
	case "clear":
		if modifiers+argument != "" {
			return fmt.Errorf("%w: clear takes no argument", ErrSyntax)
		}
		p.list, p.cleared = nil, true
		return nil
	}
	kind := map[string]kinds{"include": include, "exclude": exclude, "protect": protect}[name]
	if kind == 0 {
		return fmt.Errorf("%w: expected include (+), exclude (-), protect (P), merge (.) or dir-merge (:), then a space", ErrSyntax)
	}
	if modifiers != "" {
		return badModifier(modifiers[0])
	}
	return p.addPattern(argument, kind)
}

func badModifier(letter byte) error {
	if strings.IndexByte("/!Csrpxw", letter) >= 0 {
		return fmt.Errorf("the filter modifier %c %w", letter, ErrUnsupported)
	}
	return fmt.Errorf("%w: no modifier %q here; a space must follow the rule's name", ErrSyntax, letter)
}

func (p *parser) addPattern(pattern string, kind kinds) error {
	added, err := newRule(pattern, kind)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrSyntax, err)
	}
	p.list = append(p.list, added)
	return nil
}

func (p *parser) addMerge(perDir bool, modifiers, path string) error {
	m, excludeItself := merge{name: path}, false
	for _, letter := range []byte(modifiers) {
		switch letter {
		case '-':
			m.only = exclude
		case '+':
			m.only = include
		case 'n':
			m.noInherit = true
		case 'e':
			excludeItself = true
		default:
			return badModifier(letter)
		}
	}
	slash := strings.LastIndexByte(path, '/')
	if slash == len(path)-1 {
		return fmt.Errorf("%w: the rule names no file", ErrSyntax)
	}
	if excludeItself {
		if err := p.addPattern(path[slash+1:], exclude); err != nil {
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
	p.depth++
	defer func() { p.depth-- }()
	err = lines.ReadCommented(file, p.nul, func(line string) error {
		if m.only != 0 {
			return p.addPattern(line, m.only)
		}
		return p.add(line)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", text.Quote(m.name), err)
	}
	return nil
}
