package fsx

// Kinds remembers the kind of filesystem on each device, to save a statfs for
// every file. It belongs to one goroutine. Make one with Kinds{}.
type Kinds map[uint64]Filesystem

// Of returns the kind of filesystem that fd lies on. device is fd's st_dev.
func (k Kinds) Of(fd int, device uint64) Filesystem {
	kind, known := k[device]
	if known {
		return kind
	}
	kind = FilesystemOf(fd)
	if kind != 0 { // a failure says nothing about the next file
		k[device] = kind
	}
	return kind
}
