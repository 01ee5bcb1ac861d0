package walk

import "ringsync/internal/sys/fsx"

// ancestors is the directories from one up to the root, by which a walk that
// follows symlinks notices a loop. Nil is none.
type ancestors struct {
	id    fsx.ID
	count int
	// Every groupSize levels, group has those below above, so that a search takes them in one step.
	group map[fsx.ID]bool
	above *ancestors
}

const groupSize = 64

func (a *ancestors) has(id fsx.ID) bool {
	for ; a != nil; a = a.above {
		if a.id == id || a.group[id] {
			return true
		}
	}
	return false
}

// with returns the ancestors and one more directory below them. It leaves a unchanged.
func (a *ancestors) with(id fsx.ID) *ancestors {
	next := &ancestors{id: id, count: 1, above: a}
	if a != nil {
		next.count += a.count
	}
	if next.count%groupSize == 0 {
		next.group = make(map[fsx.ID]bool, groupSize)
		for ; next.above != nil && next.above.group == nil; next.above = next.above.above {
			next.group[next.above.id] = true
		}
	}
	return next
}
