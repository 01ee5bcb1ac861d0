package dest

import (
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// Reserve fails a large file that cannot fit before any of it is copied, and
// lets the filesystem lay it out in one piece.
func (f *File) Reserve(needed, size int64) error {
	fs, fd := f.dir.fs, f.staged.FD
	isDense, wasReserved := needed == size, f.reserved
	f.reserved = true
	if st, err := fsx.FD(fd).Describe(); err == nil { // it may have some of its room already
		needed -= st.Blocks * 512
	}
	if free, total, ok := fsx.Space(fd); ok && needed > free {
		f.noRoom = &noRoom{problem.Problem{Code: problem.NoRoom, Count: needed, Limit: free, Err: unix.ENOSPC}, total}
		if !fs.MayCompress(fd) {
			f.mayHaveBytes = wasReserved
			return f.noRoom
		}
	}
	if !isDense || f.holds > 0 || !f.reservesRoom() {
		return nil
	}
	// With the size set ahead of buffered data, a power cut could leave a file
	// of zeros that looks current. Direct writes are on the disk before the
	// file has a name, and run in parallel only inside its size.
	mode := uint32(unix.FALLOC_FL_KEEP_SIZE)
	if flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); flags&unix.O_DIRECT != 0 {
		mode = 0
	}
	return os.NewSyscallError("fallocate", allocate(fd, mode, size))
}

// releaseRoom frees what an earlier run reserved for a partial file and did not
// write. The source may have become shorter since, or have holes there.
func (f *File) releaseRoom() {
	fd := f.staged.FD
	_ = f.SetSize(f.holds) // failing that, or a hole below, only costs room
	if !f.reservesRoom() {
		return
	}
	var end int64
	for _, data := range append(fsx.DataExtents[fsx.Extent](fd, f.holds, 0), fsx.Extent{Offset: f.holds}) {
		if data.Offset > end {
			_ = unix.Fallocate(fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, end, data.Offset-end)
		}
		end = data.Offset + data.Length
	}
}

// reservesRoom leaves out btrfs, whose compression that would turn off, and tmpfs, which it costs a second pass.
func (f *File) reservesRoom() bool {
	return f.dir.fs.Kind == unix.EXT4_SUPER_MAGIC || f.dir.fs.Kind == unix.XFS_SUPER_MAGIC
}

// preallocate leaves the size alone, which says how much has been written.
func (f *File) preallocate() error {
	if !f.dir.tree.cfg.Preallocate || f.size == 0 {
		return nil
	}
	return allocate(f.staged.FD, unix.FALLOC_FL_KEEP_SIZE, f.size)
}

func allocate(fd int, mode uint32, size int64) error {
	if err := fsx.Retry(func() error { return unix.Fallocate(fd, mode, 0, size) }); err != unix.EOPNOTSUPP {
		return err
	}
	return nil
}

// noRoom is a file that does not fit where smaller ones still may.
type noRoom struct {
	problem problem.Problem
	total   int64 // the size of the filesystem
}

func (e *noRoom) Error() string { return e.problem.Error() }
func (e *noRoom) Unwrap() error { return &e.problem }

// meansFull tells a full destination from a file that is too large for it: an
// ordinary file does not fit, and either little is left or it is not the first.
func (t *Tree) meansFull(misfit *noRoom) bool {
	const little, huge = 1 << 20, 1 << 30
	if misfit.problem.Count > min(misfit.total/2, huge) {
		return false
	}
	return t.misfits.Add(1) > 1 || misfit.problem.Limit < little
}
