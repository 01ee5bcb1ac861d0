package dest

import (
	"sync"
	"sync/atomic"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
)

// inodeNotes is what a run knows of the inodes that have several names.
type inodeNotes struct {
	mu sync.Mutex
	// claimed is a bitmap in which neighbours are in one word, since every file of a reference is in it.
	claimed map[meta.ID]uint64
	// links is the count that an inode had before the run took a name from it.
	links   map[meta.ID]uint32
	changed atomic.Bool // links has entries
}

// claim reports whether this is the first claim on the inode.
func (s *inodeNotes) claim(id meta.ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	word, bit := claimBit(id)
	free := s.claimed[word]&bit == 0
	s.claimed[word] |= bit
	return free
}

// IsClaimed reports whether a source has taken the inode for its copy.
func (t *Tree) IsClaimed(id meta.ID) bool {
	t.inodes.mu.Lock()
	defer t.inodes.mu.Unlock()
	word, bit := claimBit(id)
	return t.inodes.claimed[word]&bit != 0
}

func claimBit(id meta.ID) (word meta.ID, bit uint64) {
	return meta.ID{Dev: id.Dev, Ino: id.Ino / 64}, 1 << (id.Ino % 64)
}

// rememberLinks comes before a name is taken from an inode. Its other names are
// then judged alike in a dry run and a real one, whichever worker comes first.
func (s *inodeNotes) rememberLinks(st *meta.Stat) {
	if st.Links < 2 || st.IsDir() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.links[st.ID] = max(s.links[st.ID], st.Links)
	s.changed.Store(true)
}

func (s *inodeNotes) restoreLinks(st *meta.Stat) {
	if s.changed.Load() {
		s.mu.Lock()
		defer s.mu.Unlock()
		st.Links = max(st.Links, s.links[st.ID])
	}
}

// RememberLinks comes before Remove if the inode's other names have yet to be judged.
func (t *Tree) RememberLinks(st *meta.Stat) { t.inodes.rememberLinks(st) }

// noteUnlinking tells a run over part of a tree that an inode's other names may be affected.
func (t *Tree) noteUnlinking(st *meta.Stat) {
	if st.Links > 1 {
		t.log.Count(func(s *event.Summary) { s.MissedNames = true })
	}
}
