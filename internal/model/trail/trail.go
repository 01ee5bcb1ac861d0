// Package trail keeps many paths in the room of their last names. As text, those of a
// deep tree would take room by the square of its depth.
package trail

import "strings"

// Path is a relative path that shares its directory's. The nil Path is the root.
type Path struct {
	dir    *Path
	name   string
	length int
}

// Join returns the path of an entry of p, or with no name, p itself.
func (p *Path) Join(name string) *Path {
	if name == "" {
		return p
	}
	return &Path{p, strings.Clone(name), p.nameAt() + len(name)} // the name may be part of a whole path
}

// nameAt is where the name of an entry of p starts.
func (p *Path) nameAt() int {
	if p == nil {
		return 0
	}
	return p.length + 1
}

// Split returns the directory and the last name. The root has neither.
func (p *Path) Split() (dir *Path, name string) {
	if p == nil {
		return nil, ""
	}
	return p.dir, p.name
}

// Len is that of String.
func (p *Path) Len() int { return max(p.nameAt()-1, 1) }

func (p *Path) String() string {
	if p == nil {
		return "."
	}
	text := make([]byte, p.length)
	for ; p.dir != nil; p = p.dir {
		text[p.dir.length] = '/'
		copy(text[p.dir.nameAt():], p.name)
	}
	copy(text, p.name)
	return string(text)
}

// Follower makes Paths of those of a walk. Each shares what it can with the one before.
type Follower struct {
	text string
	last *Path
}

// To is given a clean path below the root.
func (f *Follower) To(path string) *Path {
	for f.last != nil && (len(path) <= f.last.length || path[f.last.length] != '/' || path[:f.last.length] != f.text[:f.last.length]) {
		f.last = f.last.dir
	}
	for name := range strings.SplitSeq(path[f.last.nameAt():], "/") {
		f.last = f.last.Join(name)
	}
	f.text = path
	return f.last
}
