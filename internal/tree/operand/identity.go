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
	return askOpen(ref, fsx.FilesystemOf) == unix.OVERLAYFS_SUPER_MAGIC
}

// askOpen lends ask a descriptor of ref. The answer is zero if that cannot be opened.
func askOpen[T any](ref fsx.Ref, ask func(fd int) T) (answer T) {
	if ref.Name == "" {
		return ask(ref.FD)
	}
	fd, err := fsx.Open(ref.FD, ref.Name, unix.O_PATH, 0, true)
	if err != nil {
		return answer
	}
	defer fsx.Close(fd)
	return ask(fd)
}
