package operand

import (
	"path/filepath"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// IsRootsAlone reports whether a real path lies at or below a directory that only root may enter.
func IsRootsAlone(realPath string) bool {
	for dir := realPath; ; dir = filepath.Dir(dir) {
		if st, err := fsx.Path(dir).Describe(); err == nil && st.UID == 0 && st.Mode&0o011 == 0 {
			return true
		}
		if dir == filepath.Dir(dir) {
			return false
		}
	}
}

// WhoReaches returns who may pass the directories above a tree, given that they can reach another path. Both are real.
func WhoReaches(tree, reached string) (who meta.Audience) {
	for dir := filepath.Dir(tree); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, isCommon := fsx.Within(dir, reached); isCommon {
			break
		}
		found, _ := fsx.Path(dir).Meta() // what cannot be looked at lets nobody pass
		who = who.Passing(found)
	}
	return who
}

// HoldsOthers reports whether an open directory has an entry that is not in the source, and that the source's owner does not own.
func HoldsOthers(dir int, sourceOwner uint32, isInSource func(name string) bool) bool {
	for name, err := range fsx.Names(dir, ".", false) {
		if err != nil || isInSource(name) || name == "lost+found" || fsx.IsTempName(name) || fsx.IsUnfinishedName(name) {
			continue
		}
		if st, err := fsx.At(dir, name).Describe(); err == nil && st.UID != sourceOwner {
			return true
		}
	}
	return false
}
