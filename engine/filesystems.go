package engine

import "ringsync/internal/fsx"

// filesystems remembers the kind of each device that an engine has met.
type filesystems map[uint64]fsx.Filesystem

// of fills in device if the job's author did not know it.
func (known filesystems) of(fd int, device *uint64) fsx.Filesystem {
	if *device == 0 {
		st, err := fsx.FD(fd).Stat()
		if err != nil {
			return 0 // the copy will report it
		}
		*device = st.Dev
	}
	kind, ok := known[*device]
	if !ok {
		kind = fsx.FilesystemOf(fd)
		known[*device] = kind
	}
	return kind
}
