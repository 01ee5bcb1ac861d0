package plan

import (
	"slices"

	"ringsync/internal/model/meta"
)

// Disguise is metadata that a source is taken to have. Unlike an Override, it
// reaches a copy only as far as the source's own would, and set-id bits stay.
type Disguise struct {
	// Modes apply in order.
	Modes          []ModeChange
	Owners, Groups IDMap
}

// IDMap replaces users or groups. The first range that holds a number decides.
type IDMap []IDRange

// IDRange includes both its ends.
type IDRange struct{ Low, High, To uint32 }

func (m IDMap) of(id uint32) uint32 {
	for _, r := range m {
		if r.Low <= id && id <= r.High {
			return r.To
		}
	}
	return id
}

// Mode returns the mode that a source is taken to have.
func (d *Disguise) Mode(mode uint32) uint32 { return withModes(meta.Meta{Mode: mode}, d.Modes).Mode }

func (d *Disguise) apply(m meta.Meta) meta.Meta {
	m.UID, m.GID = d.Owners.of(m.UID), d.Groups.of(m.GID)
	if len(d.Owners)+len(d.Groups) > 0 { // an ACL names them too
		m.Xattrs = slices.Clone(m.Xattrs)
		for i, attr := range m.Xattrs {
			m.Xattrs[i] = attr.WithIDs(d.Owners.of, d.Groups.of)
		}
	}
	return withModes(m, d.Modes)
}

// Privilege is whether a run attempts what only root may do.
type Privilege int

// The choices.
const (
	IfPrivileged Privilege = iota
	Attempted              // so that a lack of rights is a failure
	Renounced
)

// Of returns the rights that a user is taken to have.
func (p Privilege) Of(user meta.User) meta.User {
	if p != IfPrivileged {
		user.MayChown, user.MaySecure = p == Attempted, p == Attempted
	}
	return user
}
