package plan

import "ringsync/internal/model/meta"

// RenameSearch says whether a file that the destination lacks is looked for among its extras.
type RenameSearch int

// The ways.
const (
	NoRenames RenameSearch = iota
	ConfirmedRenames
)

// RenameKey is what a file keeps when it is renamed.
type RenameKey struct {
	Size  int64
	Mtime meta.Time
}

// KeyOf returns a file's key, with its time as a filesystem would store it.
func KeyOf(st *meta.Stat, fs Traits) RenameKey {
	key := RenameKey{st.Size, st.Mtime}
	if fs.Precision > 1 && !IsExtremeDate(st.Mtime) {
		rounded := nanoseconds(st.Mtime) / fs.Precision * fs.Precision
		key.Mtime = meta.Time{Sec: rounded / 1e9, Nsec: rounded % 1e9}
	}
	return key
}

// Renames reports whether an extra with the right content can itself take the new name.
// Otherwise it is copied there: its other names, or its own, must stay as they are,
// and only its owner can give it the new metadata.
func (p *Policy) Renames(extra *meta.Stat, isToGo bool, fs Traits) bool {
	return isToGo && extra.Links == 1 && (!fs.Native || p.User.MayChown || extra.UID == p.User.UID)
}
