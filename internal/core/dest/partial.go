package dest

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// resumeFrom is the size from which a file is staged under a name that the next run can find.
const resumeFrom = 64 << 20

func (f *File) isResumable() bool {
	return f.dir.tree.cfg.Resume && f.dir.tree.scratch == nil && f.size >= resumeFrom && f.dir.mayLeave(fsx.PartialName(f.name))
}

// isOwnPartial is false for a file that someone else could have put there, to read or change the copy later.
// One that was interrupted at its very end has its final owner already.
func (f *File) isOwnPartial(st *unix.Stat_t) bool {
	fs := f.dir.fs
	isOwn := st.Uid == f.dir.tree.policy.User.UID || st.Uid == f.want.UID
	if !isOwn && !fs.kind.IsNative() { // where root may be squashed, or all files have one owner
		f.writer.Traits(f.dir, true)
		isOwn = st.Uid == fs.newOwner
	}
	return isOwn && fsx.IsRegular(st) && st.Nlink == 1
}

// openPartial reports false if the file must do without one: another run may have it.
func (f *File) openPartial() bool {
	d, at := f.dir, fsx.At(f.dirFD, fsx.PartialName(f.name))
	fd := -1
	if st, err := at.Stat(); err == nil && f.mayResume && f.isOwnPartial(&st) {
		if st.Mode&0o600 != 0o600 {
			_ = at.Chmod(0o600) // if it was needed, the open fails
		}
		fd, _ = fsx.Open(at.FD, at.Name, unix.O_RDWR|unix.O_NONBLOCK, 0, false)
	}
	if fd < 0 {
		if _, err := at.Stat(); err == nil && !f.writer.removeUnfinished(d, at.Name) {
			return false
		}
		err := d.change(func() (err error) {
			fd, err = fsx.Open(at.FD, at.Name, unix.O_CREAT|unix.O_EXCL|unix.O_RDWR, 0o600, false)
			return err
		})
		if err != nil {
			return false
		}
	}

	// Between the open and the lock, another run may have given it its real name.
	isLocked := unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) != unix.EWOULDBLOCK
	st, err := fsx.FD(fd).Stat()
	named, namedErr := at.Stat()
	if !isLocked || err != nil || namedErr != nil || fsx.IDOf(&st) != fsx.IDOf(&named) || !f.isOwnPartial(&st) || fsx.ClearNonblock(fd) != nil {
		fsx.Close(fd)
		return false
	}
	d.addUnfinished(at.Name, f.name)
	f.staged, f.way, f.holds = stagedFile{fd: fd, temp: at}, asPartial, st.Size
	f.closeToOthers()
	return true
}

// closeToOthers takes back what Seal may have granted.
func (f *File) closeToOthers() {
	if st, err := fsx.FD(f.staged.fd).Stat(); err == nil && st.Mode&meta.Permissions != 0o600 {
		_ = fsx.FD(f.staged.fd).Chmod(0o600) // a filesystem that refuses has no modes
	}
}

// discardPartial keeps the file for the next run, unless it is empty or takes room that is lacking.
func (f *File) discardPartial() {
	own := fsx.PartialName(f.name)
	if f.staged.temp.Name == "" {
		f.dir.forgetUnfinished(own)
		return
	}
	if st, err := fsx.FD(f.staged.fd).Stat(); err == nil && st.Size > 0 && !f.lacksRoom && !f.dir.tree.isFull.Load() {
		f.closeToOthers()
		f.staged.temp = fsx.Ref{}
	} else if f.staged.temp.Unlink(false) == nil { // while it is still locked
		f.staged.temp = fsx.Ref{}
		f.dir.forgetUnfinished(own)
	}
}
