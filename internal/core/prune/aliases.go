package prune

import "ringsync/internal/model/meta"

// Through a symlink, one directory can be the copy of two. What each of them
// lacks, the other may have brought, so nothing in it is an extra.

// NoteCopy is given each directory that a pass takes for the copy of one.
func (p *Pruner) NoteCopy(d *Dir) {
	if !p.policy.FollowsDestLinks() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.copies == nil {
		p.copies = map[meta.ID]int{}
	}
	p.copies[d.Dest.Found().Stat.ID]++
}

// isAliased is asked after the first pass, and before any other.
func (p *Pruner) isAliased(d *Dir) bool { return p.copies[d.Dest.Found().Stat.ID] > 1 }
