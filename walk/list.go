package walk

import (
	"cmp"
	"context"
	"errors"
	"strings"
)

// List is a set of paths relative to the root, as rsync's --files-from reads
// them. A walk visits each path and the directories above it. The zero value is
// an empty list. Nothing may be added while a walk uses it.
type List struct {
	// Recursive adds everything below the directories in the list.
	Recursive bool
	// Operands treats the paths as a command line does. The directories above a
	// path are entered even if they are symlinks, mounts or excluded. A directory
	// that cannot be listed is reported, and still entered.
	Operands bool
	paths    *pathSet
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
	if strings.HasSuffix("/"+path, "/") || strings.HasSuffix("/"+path, "/.") {
		return l.add(path, named|opened)
	}
	return l.add(path, named)
}

// AddChanged adds the entries of a directory that an earlier walk reported,
// and with below, everything under it. If it is gone, it is passed over.
func (l *List) AddChanged(dir string, below bool) {
	m := opened
	if below {
		m |= subtree
	}
	_ = l.add(dir, m) // no walk reports a path that is too long
}

func (l *List) add(path string, m marks) error {
	if l.paths == nil {
		l.paths = &pathSet{}
	}
	return l.paths.add(path, m)
}

// scope is what the list says of one directory.
type scope struct {
	listed    listed
	recursive bool // the list's setting
	operands  bool // likewise
	unlimited bool // everything below is selected
	whole     bool // all its own entries are selected
}

// rootScope fails only if ctx ends.
func (l *List) rootScope(ctx context.Context) (scope, error) {
	if l == nil {
		return scope{unlimited: true, whole: true}, nil
	}
	root, err := l.paths.root(ctx)
	return scope{recursive: l.Recursive, operands: l.Operands}.at(root), err
}

// at returns the scope of a subdirectory.
func (s scope) at(dir listed) scope {
	s.listed = dir
	s.unlimited = s.unlimited || dir.has(subtree) || s.recursive && dir.has(named)
	s.whole = s.unlimited || dir.has(opened)
	return s
}

// isSpelledOut reports a name that an operand goes through, or ends in with a slash.
func (s scope) isSpelledOut(child listed) bool { return s.operands && child.isUsedAsDirectory() }

// isImplied reports a directory above an operand.
func (s scope) isImplied(child listed) bool { return s.operands && child.hasChildren() }

// splitSpelled splits the path of a directory after its last name that is spelled out.
func (l *List) splitSpelled(path string) (spelled, rest string) {
	if l == nil || !l.Operands {
		return "", path
	}
	in, _ := l.rootScope(context.Background()) // which never ends
	for rest = path; ; {
		name, after, _ := strings.Cut(rest, "/")
		child := in.listed.child(name)
		if !in.isSpelledOut(child) {
			return path[:len(path)-len(rest)], cmp.Or(rest, ".")
		}
		in, rest = in.at(child), after
	}
}
