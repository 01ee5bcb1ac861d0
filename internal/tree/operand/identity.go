package operand

import (
	"golang.org/x/sys/unix"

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
	if isOnOverlay(ref) { // where the first change below a directory copies it up, and it is born again
		return Identity{ID: st.ID}
	}
	return Identity{st.ID, ref.Born()}
}

func isOnOverlay(ref fsx.Ref) bool {
	fd := ref.FD
	if ref.Name != "" {
		var err error
		if fd, err = fsx.Open(ref.FD, ref.Name, unix.O_PATH, 0, true); err != nil {
			return false
		}
		defer fsx.Close(fd)
	}
	return fsx.FilesystemOf(fd) == unix.OVERLAYFS_SUPER_MAGIC
}
