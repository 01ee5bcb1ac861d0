package record

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/tree/operand"
)

// A view is the last whole run with one source, one selection and one destination directory. It vouches only for the
// directories in which it left every copy true. Renaming a directory leaves no mark on its files, so it has their inodes too.
type view struct {
	Pass plan.Pass `cbor:"pass"`
	// Dirs is sorted big-endian numbers of 8 bytes: 40 bits of a hash of the path, and 24 of the inode's.
	Dirs []byte `cbor:"dirs"`
}

const inodeBits = 1<<24 - 1

func viewOf(s *Subject, root operand.Identity) uint64 {
	if root.Born != (meta.Time{}) { // a disk may come back under another number
		root.ID.Dev = 0
	}
	return xxh3.HashString(fmt.Sprint(s.Source.Tree.Machine, s.Source.Tree.Path, s.Rules, s.Keeping, root))
}

func (v *view) dirs() (dirs []uint64) {
	for rest := v.Dirs; len(rest) >= 8; rest = rest[8:] {
		dirs = append(dirs, binary.BigEndian.Uint64(rest))
	}
	return dirs
}

// Dir is a source directory that the run has entered.
type Dir struct {
	plan.DirHistory
	path, inode uint64
	mtime       meta.Time
	unsettled   atomic.Bool
	isMadeUp    bool // the root above several sources
}

// Found describes a source directory.
type Found struct {
	// Name is its name, and Rules whatever its own files add to the selection.
	Name, Rules string
	Stat        *meta.Stat
	// IsMount says that it is the root, or on another device than its parent.
	IsMount                             bool
	HasCtime, IsLocal, OnCard, InCamera bool
}

// Enter returns what is known of a directory. parent is nil for the root.
func (m *Memory) Enter(parent *Dir, found Found) *Dir {
	d := &Dir{DirHistory: plan.DirHistory{History: &m.History, HasCtime: found.HasCtime, IsLocal: found.IsLocal, OnCard: found.OnCard, InCamera: found.InCamera}, mtime: found.Stat.Mtime}
	mayBeAnother := found.IsMount || m.Last.ChangedSince(found.Stat) // some filesystems number their inodes anew
	switch several := &m.subject.Several; {
	case parent == nil:
		d.path, d.isMadeUp = several.Names, several.Trees != nil
	case parent.isMadeUp: // it is a root, whichever others come with it
		own := m.For(parent, found.Name)
		d.path, d.History, d.InCamera = several.Trees[several.TreeOf(found.Name)].Path, own.History, d.InCamera || own.InCamera
		mayBeAnother = true
	default:
		d.History = parent.History
		d.path, d.InCamera = parent.path, d.InCamera || parent.InCamera
		d.SourceMoved = max(parent.SourceMoved, plan.MovedAt(found.Stat, parent.mtime))
		mayBeAnother = mayBeAnother || parent.Displaced
	}
	d.path = xxh3.HashStringSeed(found.Name+"/"+found.Rules, d.path) &^ inodeBits
	d.inode = found.Stat.ID.Ino%inodeBits + 1

	if i, _ := slices.BinarySearch(m.seen, d.path); d.HasCtime && i < len(m.seen) && m.seen[i]&^inodeBits == d.path {
		inode := m.seen[i] & inodeBits
		d.Checked, d.Displaced = inode == d.inode, inode == 0 || inode != d.inode && mayBeAnother
	}
	if m.files != "" {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.entered = append(m.entered, d)
	}
	return d
}

// Unsettle says that one of its entries is left without a true copy. d may be nil.
func (d *Dir) Unsettle() {
	if d != nil {
		d.unsettled.Store(true)
	}
}

// NoteGap says that an entry could not be looked at, so that the run vouches for nothing.
func (m *Memory) NoteGap() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hasGaps = true
}

// dirsSeen gives a directory that is still displaced the inode 0.
func (m *Memory) dirsSeen() (dirs []uint64, allSettled bool) {
	allSettled = true
	for _, d := range m.entered {
		switch {
		case !d.unsettled.Load():
			dirs = append(dirs, d.path|d.inode)
			continue
		case d.Displaced:
			dirs = append(dirs, d.path)
		}
		allSettled = false
	}
	slices.Sort(dirs)
	return dirs, allSettled
}
