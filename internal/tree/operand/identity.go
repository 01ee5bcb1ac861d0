package operand

import (
	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// Identity tells a directory from a later one that has its inode number.
type Identity struct {
	ID   meta.ID
	Born meta.Time
}

// Identify returns the zero Identity on a failure.
func Identify(ref fsx.Ref) Identity {
	st, _ := ref.Describe()
	return Identity{st.ID, ref.Born()}
}
