package snapshot

import "ringsync/internal/core/source"

// A file that cannot be read may also have been renamed. Only its inode number then leads to its last
// copy. Numbers are reused, so a match is enough to keep a snapshot, and not to link to the copy.

// uncopied returns the source's inode numbers for those of the paths at which the latest snapshot has nothing.
func (p *pruner) uncopied(paths []string, src source.Source) map[uint64]bool {
	inodes := map[uint64]bool{}
	for _, path := range paths {
		if _, err := lookAt(p.store.dir, p.latest.pathOf(path)); !isAbsent(err) || p.ctx.Err() != nil {
			continue
		}
		if st, err := src.Look(path); err == nil && st.IsFile() && st.ID.Ino != 0 {
			inodes[st.ID.Ino] = true
		}
	}
	return inodes
}

// claimInodes takes from the set those of which a snapshot has a copy, and reports whether there were any.
func (p *pruner) claimInodes(old Snapshot, inodes map[uint64]bool) bool {
	before := len(inodes)
	if before == 0 {
		return false
	}
	file, err := openIndex(p.store.dir, old.id())
	if err != nil {
		return false
	}
	defer file.close()
	for e, err := range file.Below(".") {
		if err == nil {
			delete(inodes, e.Ino)
		}
	}
	return len(inodes) < before
}
