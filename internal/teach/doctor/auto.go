package doctor

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/sys/fsx"
)

const smallSize, largeSize = 4 << 10, 1 << 20

// scratchMaker opens a new file that goes when it is closed.
type scratchMaker func() (fd int, err error)

// askAuto has auto copy one file of each kind, and notes which engine did it.
func askAuto(scratch scratchMaker) (Auto, error) {
	cached, err := engineFor(scratch, smallSize, false)
	if err != nil {
		return Auto{}, err
	}
	cold, err := engineFor(scratch, smallSize, true)
	if err != nil {
		return Auto{}, err
	}
	large, err := engineFor(scratch, largeSize, false)
	return Auto{SmallCached: cached, SmallCold: cold, Large: large}, err
}

// askAutoInMemory is for when there is no filesystem to try. A file in memory
// is never cold, so that answer is auto's first choice on this machine.
func (r *Report) askAutoInMemory() (err error) {
	r.Auto, err = askAuto(func() (int, error) {
		fd, err := unix.MemfdCreate("doctor", unix.MFD_CLOEXEC)
		return fd, os.NewSyscallError("memfd_create", err)
	})
	if err != nil {
		return err
	}
	r.Auto.SmallCold, err = engine.Check("auto", engine.Options{})
	return err
}

func engineFor(scratch scratchMaker, size int, cold bool) (string, error) {
	src, err := scratch()
	if err != nil {
		return "", err
	}
	defer fsx.Close(src)
	dst, err := scratch()
	if err != nil {
		return "", err
	}
	defer fsx.Close(dst)
	written, err := unix.Write(src, make([]byte, size))
	if err != nil {
		return "", os.NewSyscallError("write", err)
	}
	if cold { // if the file stays cached after all, that is what auto would find
		_ = fsx.Fsync(src)
		_ = unix.Fadvise(src, 0, 0, unix.FADV_DONTNEED)
	}

	// A new engine each time, since auto judges a file by its neighbours.
	e, err := engine.Open("auto", engine.Options{})
	if err != nil {
		return "", err
	}
	var result engine.Result
	e.Copy(context.Background(), engine.Job{
		Src: src, Dst: dst, Ranges: []engine.Range{{Length: int64(written)}},
		Done: func(r engine.Result) { result = r },
	})
	err = e.Close()
	return result.Engine, errors.Join(result.Err, err)
}
