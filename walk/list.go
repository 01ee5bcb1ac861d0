package walk

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"strings"
)

// List is a set of paths below the root, as rsync's --files-from reads them.
// A walk visits each path and the directories that lead to it. The zero value
// is an empty list.
type List struct {
	// Recursive adds everything below the directories in the list.
	Recursive bool
	// Operands takes the paths as a command line's. The directories on the way
	// to one are reached whatever they are: symlinks, mounts or excluded. And a
	// directory that cannot be listed is reported, and still entered.
	Operands bool
	root     listed
}

type listed struct {
	children map[string]*listed
	optional bool // it may be gone, or no longer a directory
	below    bool // everything below it is selected
	named    bool // in the list itself, not only on the way to a path that is
	opened   bool // written with a trailing slash, which adds its own entries
}

// Add puts a path in the list. A leading slash means nothing, and a trailing
// one adds the entries directly inside that directory.
func (l *List) Add(path string) error {
	if strings.Contains("/"+path+"/", "/../") {
		return errors.New(`a path in the list may not contain ".."`)
	}
	if _, rest, found := strings.Cut(strings.TrimLeft(path, "./"), "/./"); found && rest != "" {
		return errors.New(`rsync would cut this path at "/./", which is not supported; leave it out`)
	}
	if strings.Contains(path, "\x00") {
		return errors.New("a path may not contain a NUL byte")
	}
	at := l.reach(path, false)
	at.named = true
	at.opened = at.opened || strings.HasSuffix("/"+path, "/") || strings.HasSuffix("/"+path, "/.")
	return nil
}

// AddChanged adds the entries of a directory that an earlier walk reported,
// and with below, everything under it. If it is gone, it is passed over.
func (l *List) AddChanged(dir string, below bool) {
	at := l.reach(dir, true)
	at.opened, at.below = true, at.below || below
}

func (l *List) reach(path string, optional bool) *listed {
	at := &l.root
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." {
			continue
		}
		if at.children == nil {
			at.children = map[string]*listed{}
		}
		if at.children[name] == nil {
			at.children[strings.Clone(name)] = &listed{optional: true}
		}
		at = at.children[name]
		at.optional = at.optional && optional
	}
	return at
}

// scope is what the list says of one directory.
type scope struct {
	listed    *listed
	recursive bool // the list's setting
	operands  bool // likewise
	unlimited bool // everything below is selected
	whole     bool // all its own entries are selected
}

func (l *List) rootScope() scope {
	if l == nil {
		return scope{unlimited: true, whole: true}
	}
	return scope{recursive: l.Recursive, operands: l.Operands}.at(&l.root)
}

func (s scope) enter(name string) scope { return s.at(s.child(name)) }

func (s scope) at(dir *listed) scope {
	s.listed = dir
	s.unlimited = s.unlimited || dir != nil && (dir.below || s.recursive && dir.named)
	s.whole = s.unlimited || dir != nil && dir.opened
	return s
}

func (s scope) child(name string) *listed {
	if s.listed == nil {
		return nil
	}
	return s.listed.children[name]
}

// demanded is child, for a name that has to be there.
func (s scope) demanded(name string) *listed {
	if child := s.child(name); child != nil && !child.optional {
		return child
	}
	return nil
}

func (l *listed) isUsedAsDirectory() bool { return l != nil && (len(l.children) > 0 || l.opened) }

// isSpelledOut reports a name that an operand goes through, or ends in with a slash.
func (s scope) isSpelledOut(name string) bool { return s.operands && s.child(name).isUsedAsDirectory() }

// isImplied reports a directory on the way to an operand.
func (s scope) isImplied(name string) bool {
	return s.isSpelledOut(name) && len(s.child(name).children) > 0
}

// splitSpelled parts the path of a directory after its last name that is spelled out.
func (l *List) splitSpelled(path string) (spelled, rest string) {
	in, rest := l.rootScope(), path
	for name, after, _ := strings.Cut(rest, "/"); in.isSpelledOut(name); name, after, _ = strings.Cut(rest, "/") {
		in, rest = in.enter(name), after
	}
	return path[:len(path)-len(rest)], cmp.Or(rest, ".")
}

func (s scope) names() iter.Seq[string] {
	if s.listed == nil {
		return func(func(string) bool) {}
	}
	return maps.Keys(s.listed.children)
}

// Selects reports whether the filter and the list let a walk reach path,
// which leads from the root. It does not look at the disk.
func (o Options) Selects(path string, isDir bool) bool {
	in, end := o.List.rootScope(), -1
	for name := range strings.SplitSeq(path, "/") {
		end += 1 + len(name)
		excluded := excludes(o.Filter, path[:end], isDir || end < len(path))
		if !in.whole && in.child(name) == nil || excluded && !in.isImplied(name) {
			return false
		}
		if in = in.enter(name); excluded {
			in.whole, in.unlimited = false, false
		}
	}
	return true
}
