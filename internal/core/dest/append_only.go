package dest

import (
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// An append-only directory would keep a temporary name for good. So there, a new entry
// goes straight to its own name, and a replacement fails before anything is made.

var errAppendOnly = problem.Because(problem.AppendOnly, unix.EPERM)

// appendOnlyFlag is read when a directory is first changed, so that one which is up to date costs nothing.
type appendOnlyFlag struct {
	read  sync.Once
	isSet bool
}

func (d *Dir) isAppendOnly() bool {
	flag := &d.appendOnly
	flag.read.Do(func() {
		if d.state == Existing {
			_ = d.With(func(fd int) error { flag.isSet = fsx.FD(fd).IsAppendOnly(); return nil })
		}
	})
	return flag.isSet
}
