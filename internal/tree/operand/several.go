package operand

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

// LastName returns the name that a path ends in, or nothing if that is "/", "." or "..".
func LastName(path string) string {
	_, name := Split(path)
	if name == "." || name == ".." {
		return ""
	}
	return name
}

// Gather resolves sources that each land under their own name. A symlink is followed. All must exist, unless
// an earlier try may have moved them.
func Gather(paths []string, mayBeGone bool) (*walk.Tops, error) {
	var dirs []string
	var all []walk.Top
	trees, named := map[string]int{}, map[string]string{}
	for _, path := range paths {
		dir, top, err := resolveTop(path)
		if mayBeGone && errors.Is(err, fs.ErrNotExist) && LastName(path) != "" {
			dir, top.Name = Split(path)
			err = nil
		}
		if err != nil {
			return nil, err
		}
		if other, isTaken := named[top.Name]; isTaken {
			return nil, fmt.Errorf("sources %s and %s would both have the name %s in the destination; give each a run and a destination of its own",
				text.Quote(other), text.Quote(path), text.Quote(top.Name))
		}
		named[top.Name] = path
		tree, isKnown := trees[dir]
		if !isKnown {
			tree, trees[dir], dirs = len(dirs), len(dirs), append(dirs, dir)
		}
		top.Tree = tree
		all = append(all, top)
	}
	tops, err := walk.NewTops(dirs, all)
	if err == nil {
		_, _, tops.Repeats = FindNested(tops)
		tops.Repeats = tops.Repeats || slices.ContainsFunc(all, func(top walk.Top) bool { return top.IsLink })
	}
	return tops, err
}

func resolveTop(path string) (dir string, top walk.Top, err error) {
	st, err := stat(path)
	if err != nil {
		return "", top, &fs.PathError{Op: "open source", Path: path, Err: err}
	}
	named := path
	if LastName(path) == "" {
		if named, err = Real(path); err != nil {
			return "", top, err
		}
	}
	if dir, top.Name = Split(named); top.Name == "" {
		return "", top, fmt.Errorf("source %s has no name to have in the destination; give it a run and a destination of its own", text.Quote(path))
	}
	own, err := fsx.At(unix.AT_FDCWD, fsx.Under(dir, top.Name)).Stat()
	top.IsDir, top.IsLink = fsx.IsDir(&st), err == nil && fsx.IsSymlink(&own)
	return dir, top, nil
}

// FindNested returns a source that lies in another, or is another, as they are spelled.
func FindNested(tops *walk.Tops) (inner, outer string, found bool) {
	names, paths := map[string]string{}, RealPaths(tops)
	for i, top := range tops.All() {
		names[paths[i]] = top.Name
	}
	for i, top := range tops.All() {
		for above := paths[i]; above != filepath.Dir(above); above = filepath.Dir(above) {
			if name, isSource := names[above]; isSource && name != top.Name {
				return tops.Spell(top.Name), tops.Spell(name), true
			}
		}
	}
	return "", "", false
}

// RealPaths returns one for each source. A run reports any that cannot be resolved.
func RealPaths(tops *walk.Tops) (paths []string) {
	dirs := map[int]string{}
	for _, top := range tops.All() {
		if dirs[top.Tree] == "" {
			dirs[top.Tree], _ = Real(tops.Dirs[top.Tree])
		}
		path := filepath.Join(dirs[top.Tree], top.Name)
		if top.IsLink {
			if target, err := Real(tops.Path(top.Name)); err == nil {
				path = target
			}
		}
		paths = append(paths, path)
	}
	return paths
}

// SourceOf is Source, unless the selection has several sources. It then returns the directory of the first.
func SourceOf(path string, selection walk.Options) (dir, name string, err error) {
	if selection.Tops != nil {
		return selection.Tops.Dirs[0], "", nil
	}
	return Source(path)
}

// CopyHolding returns the source whose copy is, or holds, one of some paths in the destination.
func CopyHolding(tops *walk.Tops, inDest []string) (name string, found bool) {
	for _, path := range inDest {
		if name, _, _ = strings.Cut(path, "/"); tops.Has(name) {
			return name, true
		}
	}
	return "", false
}
