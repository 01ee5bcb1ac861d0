package walk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// Tops makes up a root whose only entries are the given ones, which may lie in different directories.
// It stands for Options.Merge: each of those directories is one tree, and the first is the root
// that the walk is given. The rules and the List start at the made-up root, whose coverage is Listed.
//
// A nil *Tops has none.
type Tops struct {
	// Dirs opens the trees, and Spelled is the same for messages.
	Dirs, Spelled []string
	// Repeats says that one entry may be reached by two paths.
	Repeats bool
	// MayGo passes over one that is no longer there. Otherwise a walk reports it.
	MayGo bool

	all    []Top
	byName map[string]int
	byTree [][]int
}

// Top is one entry of a made-up root.
type Top struct {
	Name string
	// Tree is the index of its directory in Dirs.
	Tree int
	// IsLink has a symlink followed. IsDir is what the entry was then found to be.
	IsLink, IsDir bool
}

// A TopsFilter is a Filter that treats each top as a root. A made-up root is no directory, so it is never given to In.
type TopsFilter interface {
	// AboveTops returns the filter for the entries of the made-up root.
	AboveTops() Filter
}

// NewTops fails if two have one name, or if one lies in none of the directories.
func NewTops(dirs []string, all []Top) (*Tops, error) {
	t := &Tops{Dirs: slices.Clone(dirs), Spelled: dirs, all: all, byName: map[string]int{}, byTree: make([][]int, len(dirs))}
	for i, top := range all {
		if _, isTaken := t.byName[top.Name]; isTaken || top.Tree < 0 || top.Tree >= len(dirs) {
			return nil, fmt.Errorf("the name %q is there twice, or in no tree", top.Name)
		}
		t.byName[top.Name], t.byTree[top.Tree] = i, append(t.byTree[top.Tree], i)
	}
	return t, nil
}

// All returns them in the order given. The caller must not change the list.
func (t *Tops) All() []Top {
	if t == nil {
		return nil
	}
	return t.all
}

// Of returns the one at or below which a path lies.
func (t *Tops) Of(path string) (_ Top, found bool) {
	if t == nil {
		return Top{}, false
	}
	name, _, _ := strings.Cut(path, "/")
	i, found := t.byName[name]
	if !found {
		return Top{}, false
	}
	return t.all[i], true
}

// Has reports whether a path is one of them.
func (t *Tops) Has(path string) bool {
	top, found := t.Of(path)
	return found && top.Name == path
}

// Path returns what opens a path of the walk. The root is the first tree's.
func (t *Tops) Path(path string) string {
	top, _ := t.Of(path)
	return fsx.Under(t.Dirs[top.Tree], path)
}

// Spell is Path for messages.
func (t *Tops) Spell(path string) string {
	top, _ := t.Of(path)
	return fsx.Under(t.Spelled[top.Tree], path)
}

// Split parts the path of a directory into where it starts, which is opened through symlinks, and the rest.
func (t *Tops) Split(dir string) (start, rest string) {
	top, _ := t.Of(dir)
	spelled, rest := t.splitLink(dir)
	return fsx.Under(t.Dirs[top.Tree], cmp.Or(spelled, ".")), rest
}

func (t *Tops) splitLink(dir string) (link, rest string) {
	if top, _ := t.Of(dir); !top.IsLink {
		return "", dir
	}
	link, rest, _ = strings.Cut(dir, "/")
	return link, cmp.Or(rest, ".")
}

// leavesOut reports a path that is at or below a name which the made-up root lacks.
func (t *Tops) leavesOut(path string) bool {
	_, found := t.Of(path)
	return t != nil && !found
}

// listTops adds the entries that one tree gives to a made-up root.
func (w *Walker[S]) listTops(dir *Dir, p *part) {
	if rules, ok := p.filter.(TopsFilter); ok {
		p.filter = rules.AboveTops()
	}
	tops := w.opts.Tops
	for _, i := range tops.byTree[p.source] {
		entry := fsx.Dirent{Name: tops.all[i].Name}
		child := p.scope.listed.child(entry.Name)
		if !p.scope.whole && !child.exists() {
			continue
		}
		if tops.MayGo {
			if _, err := fsx.At(dir.FD, entry.Name).Stat(); err == unix.ENOENT {
				continue
			}
		}
		if entry, selected := w.judge(dir, p, entry, child); selected && (p.scope.whole || child.isDemanded() || isDir(entry)) {
			dir.listing.entries = append(dir.listing.entries, entry)
		}
	}
}
