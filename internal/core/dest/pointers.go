package dest

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// Pointers is the source's symlinks that may lead into the destination. What one of them names is no extra: the
// source has no other copy of it. They are followed only once something is about to be deleted.
type Pointers struct {
	mu         sync.Mutex
	paths      map[string]bool
	unfollowed []string
	reached    map[dirEntry]bool
}

// dirEntry is the same through a bind mount, and differs for another hard link.
type dirEntry struct {
	dir  meta.ID
	name string
}

// Add takes a path of this machine that leads where a symlink does.
func (p *Pointers) Add(path string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.paths == nil {
		p.paths, p.reached = map[string]bool{}, map[dirEntry]bool{}
	}
	if !p.paths[path] {
		p.paths[path], p.unfollowed = true, append(p.unfollowed, path)
	}
}

// Paths returns all that were added.
func (p *Pointers) Paths() []string { return slices.Collect(maps.Keys(p.paths)) }

// Reach reports an entry at which one of them ends, or a symlink on its way.
func (p *Pointers) Reach(d *Dir, name string) bool {
	if p == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, path := range p.unfollowed {
		p.follow(path)
	}
	p.unfollowed = nil
	return p.reached[dirEntry{d.Found().Stat.ID, name}]
}

func (p *Pointers) follow(path string) {
	const mostLinks = 40 // as in the kernel
	var way []string
	at, rest := ".", strings.Split(path, "/")
	if filepath.IsAbs(path) {
		at = "/"
	}
	for len(rest) > 0 {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		switch target, err := fsx.Path(next).Readlink(); {
		case errors.Is(err, fs.ErrNotExist), len(way) > mostLinks:
			return
		case err != nil:
			at = next
		default:
			if way, rest = append(way, next), append(strings.Split(target, "/"), rest...); filepath.IsAbs(target) {
				at = "/"
			}
		}
	}
	for _, entry := range append(way, at) {
		if dir, err := fsx.Path(filepath.Dir(entry)).Describe(); err == nil {
			p.reached[dirEntry{dir.ID, filepath.Base(entry)}] = true
		}
	}
}
