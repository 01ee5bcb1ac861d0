package snapshot

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// scope is what a check is asked to cover.
type scope struct {
	dir string
	// name is a snapshot's, or "latest", or empty for all. top is a path in it, or ".".
	name, top string
}

// findScope reads an operand that is a directory of snapshots, or lies in one. A symlink in a snapshot is meant as itself.
func findScope(given, within string) scope {
	parent, last := operand.Split(given)
	realParent, _ := operand.Real(parent)
	whole, _ := operand.Real(given)
	for _, realPath := range []string{filepath.Join(realParent, last), whole} {
		if !filepath.IsAbs(realPath) {
			continue
		}
		// The outermost wins, since a snapshot may hold a copy of another such directory.
		names, dir := strings.Split(realPath[1:], "/"), "/"
		for i, name := range names {
			if _, isInside := fsx.Within(within, dir); (within == "" || isInside) && isSnapshotIn(dir, name) {
				return scope{spellAbove(given, dir), name, filepath.Join(".", filepath.Join(names[i+1:]...))}
			}
			dir = filepath.Join(dir, name)
		}
	}
	return scope{dir: given, top: "."}
}

func isSnapshotIn(dir, name string) bool {
	id, _ := stateOf(name)
	stored := id + recordSuffix
	if name == latestName {
		stored = seriesName
	}
	_, err := fsx.Path(filepath.Join(dir, controlName, stored)).Stat()
	return err == nil && id+recordSuffix != seriesName
}

// spellAbove returns the start of the given path that leads to dir, or else dir itself.
func spellAbove(given, dir string) string {
	for path, before := given, ""; path != before; path, before = filepath.Dir(path), path {
		if realPath, err := operand.Real(path); err == nil && realPath == dir {
			return path
		}
	}
	return dir
}

// pick returns the finished snapshots that are covered.
func (sc scope) pick(c *catalog) ([]Snapshot, error) {
	name := sc.name
	if name == latestName && c.latest != "" {
		name = c.latest
	}
	picked := slices.DeleteFunc(slices.Clone(c.snapshots), func(s Snapshot) bool { return !s.isFinished() || name != "" && s.Name() != name })
	switch {
	case len(picked) > 0:
		return picked, nil
	case name == "":
		return nil, fmt.Errorf("%s has no finished snapshot", text.Quote(sc.dir))
	}
	return nil, fmt.Errorf("%s is no finished snapshot", text.Quote(fsx.Under(sc.dir, name)))
}
