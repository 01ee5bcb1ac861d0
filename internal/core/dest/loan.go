package dest

import (
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// loan lets another run read a filled file: by its descriptor at first, and then by its name.
type loan struct {
	root, path string

	mu sync.Mutex // held while the file takes its name
	fd int        // -1 once the File has no more use for it
}

// Lend returns a way to open the content, which outlasts the File and the Tree. What it opens may have changed.
func (f *File) Lend() (open func() (int, error)) {
	f.loan = &loan{root: f.dir.tree.places.Root.Place.Real, path: f.dir.PathOf(f.name), fd: f.staged.FD}
	return f.loan.open
}

func (l *loan) open() (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fd >= 0 { // a duplicate would have the same flags and lock
		return fsx.Open(unix.AT_FDCWD, fsx.ProcPath(l.fd), unix.O_RDONLY, 0, true)
	}
	fd, _, err := fsx.OpenContent(unix.AT_FDCWD, fsx.Under(l.root, l.path), false)
	return fd, err
}

// recall keeps borrowers from the descriptor, and makes them wait until done is called. l may be nil.
func (l *loan) recall() (done func()) {
	if l == nil {
		return func() {}
	}
	l.mu.Lock()
	l.fd = -1
	return l.mu.Unlock
}
