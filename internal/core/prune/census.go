package prune

import (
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
}

// Census counts regular files.
type Census struct {
	// Lost is the extras that are neither junk nor renamed.
	Lost int64
	// Added is the files that the destination had no name for, and Renamed those of them that it had under another.
	Added, Renamed int64
	// Changed is the latest ctime of a directory that stays, and has extras.
	Changed meta.Time
}

// census is what a Judge will be told.
type census struct {
	mu    sync.Mutex
	added int64
	keys  map[plan.RenameKey]int

	judged  sync.Once
	allowed bool
}

// IsCounting says whether NoteAdded should be called.
func (p *Pruner) IsCounting() bool { return p.protection.Judge.Allows != nil }

// NoteAdded records a file that has been given a name which the destination lacked.
func (p *Pruner) NoteAdded(key plan.RenameKey) {
	c := &p.census
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.added++; !p.protection.Judge.TrustsLookalikes {
		return
	}
	if c.keys == nil {
		c.keys = map[plan.RenameKey]int{}
	}
	c.keys[key]++
}

// isAllowed has the first worker count, while the others wait.
func (p *Pruner) isAllowed(w *dest.Writer) bool {
	c := &p.census
	c.judged.Do(func() { c.allowed = !p.IsCounting() || p.protection.Judge.Allows(p.takeCensus(w)) })
	return c.allowed
}

func (p *Pruner) takeCensus(w *dest.Writer) Census {
	counted, keys := Census{Added: p.census.added, Renamed: p.renamed.files}, p.census.keys
	for _, noted := range p.extras {
		if ctime := noted.dir.Dest.Found().Stat.Ctime; ctime.Compare(counted.Changed) > 0 {
			counted.Changed = ctime
		}
	}
	(&search{pruner: p, writer: w, budget: plan.WholeSearch, passOver: plan.IsJunk, keep: func(file Extra) bool {
		switch key := plan.KeyOf(&file.Stat, plan.Traits{}); {
		case p.renamed.names[file.Stat.ID] > 0:
		case keys[key] > 0:
			keys[key]--
			counted.Renamed++
		default:
			counted.Lost++
		}
		return false
	}}).run()
	return counted
}
