package metadata

import (
	"errors"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

func TestARefusalIsALossAndAFaultIsAnError(t *testing.T) {
	for errno, isLoss := range map[unix.Errno]bool{
		unix.EPERM: true, unix.EOPNOTSUPP: true, unix.E2BIG: true,
		unix.EIO: false, unix.EROFS: false, unix.ENOENT: false, unix.ENOSPC: false,
	} {
		a := applier{ref: fsx.FD(-1)}
		a.try(meta.Mode, "chmod", func() error { return errno })
		goesOn := a.try(meta.Mtime, "utimensat", func() error { return nil })
		if a.lost != meta.Mode.If(isLoss) || errors.Is(a.err, errno) == isLoss || goesOn != isLoss {
			t.Errorf("%v: lost %v, error %v, goes on: %v", errno, a.lost, a.err, goesOn)
		}
	}
}
