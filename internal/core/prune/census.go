package prune

import (
	"strings"
	"sync"

	"ringsync/internal/core/dest"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

// Judge has the last word on the extras, once all are known and none has gone. The zero Judge allows them all.
type Judge struct {
	Allows func(Census) bool
	// TrustsLookalikes takes an extra with the size and time of a new file for that file's old copy.
	TrustsLookalikes bool
	// ByTop has the census taken for each directory at the top as well.
	ByTop bool
}

// Census counts regular files.
type Census struct {
	// Lost is the extras that are neither junk nor renamed.
	Lost int64
	// Added is the files that the destination had no name for, and Renamed those of them that it had under another.
	Added, Renamed int64
	// Changed is the latest ctime of a directory that stays, and has extras.
	Changed meta.Time
	// ByTop has the same for each of those directories, by its name. It lacks those that have nothing to count.
	ByTop map[string]*Census
}

// census is what a Judge will be told.
type census struct {
	mu      sync.Mutex
	counted Census
	keys    map[plan.RenameKey]int

	judged  sync.Once
	allowed bool
}

// IsCounting says whether NoteAdded should be called.
func (p *Pruner) IsCounting() bool { return p.protection.Judge.Allows != nil }

// NoteAdded records a file that has been given a name which the destination lacked.
func (p *Pruner) NoteAdded(in *dest.Dir, key plan.RenameKey) {
	c := &p.census
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.count(in, func(c *Census) { c.Added++ }); !p.protection.Judge.TrustsLookalikes {
		return
	}
	if c.keys == nil {
		c.keys = map[plan.RenameKey]int{}
	}
	c.keys[key]++
}

// count changes the census, and that of the top above a directory. The caller holds the census's lock, or works alone.
func (p *Pruner) count(dir *dest.Dir, change func(*Census)) {
	all := &p.census.counted
	if change(all); !p.protection.Judge.ByTop {
		return
	}
	name, _, _ := strings.Cut(dir.Path(), "/")
	if all.ByTop == nil {
		all.ByTop = map[string]*Census{}
	}
	if all.ByTop[name] == nil {
		all.ByTop[name] = &Census{}
	}
	change(all.ByTop[name])
}

// isAllowed has the first worker count, while the others wait.
func (p *Pruner) isAllowed(w *dest.Writer) bool {
	c := &p.census
	c.judged.Do(func() { c.allowed = !p.IsCounting() || p.protection.Judge.Allows(p.takeCensus(w)) })
	return c.allowed
}

func (p *Pruner) takeCensus(w *dest.Writer) Census {
	keys := p.census.keys
	for _, noted := range p.extras {
		p.count(noted.dir.Dest, func(c *Census) {
			if ctime := noted.dir.Dest.Found().Stat.Ctime; ctime.Compare(c.Changed) > 0 {
				c.Changed = ctime
			}
		})
	}
	(&search{pruner: p, writer: w, budget: plan.WholeSearch, passOver: plan.IsJunk, keep: func(file Extra) bool {
		switch key := plan.KeyOf(&file.Stat, plan.Traits{}); {
		case p.renamed.names[file.Stat.ID] > 0:
		case keys[key] > 0:
			keys[key]--
			p.count(file.At.Dir, func(c *Census) { c.Renamed++ })
		default:
			p.count(file.At.Dir, func(c *Census) { c.Lost++ })
		}
		return false
	}}).run()
	return p.census.counted
}
