package compare

import (
	"ringsync/internal/core/record"
	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// Where a sync keeps access from widening, the copy that it leaves is no finding.

// Disarmed returns the options for a copy whose programs and devices a sync would have disarmed.
func Disarmed(opts Options) Options {
	opts.disarmed = true
	return opts
}

// metadataDiff returns the aspects in which have is not what a sync leaves of src, which has want.
func (c *comparer) metadataDiff(src sourceInode, dst fsx.Ref, want, have meta.Meta) meta.Aspects {
	if want.Mode != have.Mode && src.isModeless() {
		want.Mode = have.Mode
	}
	diff := want.Diff(have)
	dir, isDir := src.(sourceDir)
	switch {
	case diff == 0:
	case c.opts.disarmed && !isDir:
		return diff & want.Disarmed().Diff(have)
	case isDir && dir.path() == ".":
		if made, closed := c.wasMadeFrom(dir); made {
			return diff & want.WithMode(want.Mode&^closed).Diff(have)
		}
		holdsOthers := func() bool { return operand.HoldsOthers(dst.FD, want.UID, dir.isSelected) }
		return diff & want.OnKeptRoot(have, holdsOthers).Diff(have)
	}
	return diff
}

func (c *comparer) wasMadeFrom(root sourceDir) (made bool, closed uint32) {
	dest, err := operand.Real(c.pair.DstDir)
	if err != nil {
		return false, 0
	}
	return record.WasMadeFor(dest, root.stat().ID.Ino)
}
