package walk

import (
	"context"
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// noDirectory is the descriptor that Filter.In gets where none is open.
const noDirectory = -1

// Selects reports whether the filter and the list let a walk reach path, which
// is relative to the root. It does not look at the disk, so it misses the rules
// that Filter.In would read from a directory. Selector finds those too.
func (o Options) Selects(path string, isDir bool) bool {
	selected, _ := o.Selector(noDirectory)(path, isDir) // only an open directory gives an error
	return selected
}

// Selector returns a Selects for the tree whose root is the open directory
// root. Its error is one from Filter.In. The function remembers the rules along
// the last path, so it belongs to one goroutine.
func (o Options) Selector(root int) func(path string, isDir bool) (bool, error) {
	if o.Tops != nil { // which lie in no one directory
		root = noDirectory
	}
	s := &selector{opts: o, root: root}
	return s.selects
}

type selector struct {
	opts   Options
	root   int
	last   string  // the path that was asked about last
	levels []level // the root, and the directories on the way to last
}

// level is what selects the entries of one directory.
type level struct {
	namesAt int // where in a path the names of its entries start
	scope   scope
	filter  Filter
}

func (s *selector) selects(path string, isDir bool) (bool, error) {
	if s.opts.Tops.leavesOut(path) {
		return false, nil
	}
	for len(s.levels) > 0 && !strings.HasPrefix(path, s.last[:s.levels[len(s.levels)-1].namesAt]) {
		s.levels = s.levels[:len(s.levels)-1]
	}
	s.last = path
	dirs := descent{root: s.root, follow: s.opts.FollowLinks, fd: noDirectory}
	defer dirs.close()
	if len(s.levels) == 0 {
		top, _ := s.opts.List.rootScope(context.Background()) // which never ends
		filter, err := rulesIn(s.opts.Filter, s.root, ".")
		if err != nil {
			return false, err
		}
		s.levels = append(s.levels, level{scope: top, filter: filter})
	}
	for {
		at := s.levels[len(s.levels)-1]
		name, _, more := strings.Cut(path[at.namesAt:], "/")
		end := at.namesAt + len(name)
		child := at.scope.listed.child(name)
		excluded := excludes(at.filter, path[:end], isDir || more)
		if !at.scope.whole && !child.exists() || excluded && !at.scope.isImplied(child) {
			return false, nil
		}
		if !more {
			return true, nil
		}
		next := level{namesAt: end + 1, scope: at.scope.at(child)}
		if excluded {
			next.scope.whole, next.scope.unlimited = false, false
		}
		if at.filter != nil {
			var err error
			if next.filter, err = rulesIn(at.filter, dirs.enter(path[:end], name), path[:end]); err != nil {
				return false, err
			}
		}
		s.levels = append(s.levels, next)
	}
}

// rulesIn keeps the outer rules if the filter needs a directory and none is open.
func rulesIn(outer Filter, dir int, path string) (Filter, error) {
	if outer == nil {
		return nil, nil
	}
	inner, err := outer.In(dir, path)
	switch {
	case err == nil:
		return inner, nil
	case dir == noDirectory:
		return outer, nil
	}
	return nil, &fs.PathError{Op: "read the rules in", Path: path, Err: err}
}

// descent opens the directories along a path, one at a time.
type descent struct {
	root, fd int
	follow   bool
	started  bool
}

// enter returns the directory at path, whose last name is name, or noDirectory
// if it cannot be opened. Each path is one level below the one before.
func (d *descent) enter(path, name string) int {
	from := d.fd
	if !d.started {
		from, name, d.started = d.root, path, true
	}
	if from == noDirectory {
		return noDirectory
	}
	fd, err := fsx.OpenLong(from, name, unix.O_PATH, d.follow)
	d.close()
	if err == nil {
		d.fd = fd
	}
	return d.fd
}

func (d *descent) close() {
	if d.fd != noDirectory {
		fsx.Close(d.fd)
	}
	d.fd = noDirectory
}
