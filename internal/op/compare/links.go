package compare

import (
	"sync"

	"ringsync/internal/model/meta"
)

// linkTable checks that names share an inode in the copy exactly if they do
// in the source. Links to files outside either tree do not matter.
type linkTable struct {
	mu               sync.Mutex
	copyOf, sourceOf map[meta.ID]meta.ID
}

func (t *linkTable) agree(src, dst *meta.Stat) bool {
	if src.IsDir() || src.Links == 1 && dst.Links == 1 {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.copyOf == nil {
		t.copyOf, t.sourceOf = map[meta.ID]meta.ID{}, map[meta.ID]meta.ID{}
	}
	consistent := func(table map[meta.ID]meta.ID, from, to *meta.Stat) bool {
		earlier, seen := table[from.ID]
		if !seen && from.Links > 1 {
			table[from.ID] = to.ID
		}
		return !seen || earlier == to.ID
	}
	forward, backward := consistent(t.copyOf, src, dst), consistent(t.sourceOf, dst, src)
	return forward && backward
}
