package plan

import "ringsync/internal/model/meta"

// Override is metadata that every copy gets in place of its source's.
type Override struct {
	// Owner and Group, if set, are numbers on the destination's machine.
	Owner, Group *uint32
	// Modes apply in order.
	Modes []ModeChange
	// Disarm takes from programs and devices the rights that they would give. The destination's machine decides it.
	Disarm bool `cbor:"-"`
}

// ModeChange clears some bits of a mode, and then sets some.
type ModeChange struct {
	Clear, Set       uint32
	OnlyDirs, NoDirs bool
	// OnlyIfExecutable gives execute bits only to a directory, or to what had one at first.
	OnlyIfExecutable bool
	// Like, if set, is the execute bit of a class. Only the rights that this class
	// has are set, or if none are to be set, cleared.
	Like uint32
}

// apply changes the owner first, so that a set-id bit which the user asks for stays.
func (o *Override) apply(m meta.Meta) meta.Meta {
	source, kind := m, meta.TypeOf(m.Mode)
	if o.Owner != nil {
		m.UID = *o.Owner
	}
	if o.Group != nil {
		m.GID = *o.Group
	}
	if kind != meta.Directory && (m.UID != source.UID || m.GID != source.GID) {
		m.Mode &^= meta.SetID // or the program would run with rights that its author never had
	}
	return withModes(m, o.Modes)
}

func withModes(m meta.Meta, changes []ModeChange) meta.Meta {
	mode := changed(m.Mode, changes)
	if meta.TypeOf(mode) == meta.Symlink || mode == m.Mode {
		return m
	}
	m = m.Without(meta.NFS4ACLs) // each server rewrites one in its own way when the mode changes
	return m.WithMode(mode)
}

// ClosesDirectories reports changes after which a directory's owner may not enter it.
func (o *Override) ClosesDirectories() bool {
	return changed(uint32(meta.Directory)|0o755, o.Modes)&0o100 == 0
}

func changed(mode uint32, changes []ModeChange) uint32 {
	isDir := meta.TypeOf(mode) == meta.Directory
	executable := isDir || mode&0o111 != 0
	for _, change := range changes {
		if change.OnlyDirs && !isDir || change.NoDirs && isDir {
			continue
		}
		if change.OnlyIfExecutable && !executable {
			change.Set &^= 0o111
		}
		if change.Like != 0 {
			rights := (mode / change.Like & 0o7) * 0o111
			if change.Set == 0 {
				change.Clear &= rights
			}
			change.Set &= rights
		}
		mode = mode&^change.Clear | change.Set
	}
	return mode
}
