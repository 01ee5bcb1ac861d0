package dest

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/stage"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// resumeFrom is the size from which a file is staged under a name that the next run can find.
// It is lower over a connection, which is slower than a disk and more often interrupted.
const resumeFrom, resumeFarFrom = 64 << 20, LargeFile

func (f *File) isResumable() bool {
	t := f.dir.tree
	isLarge := f.size >= resumeFrom || t.cfg.FromFar && f.size >= resumeFarFrom
	return t.cfg.Resume && t.scratch == nil && isLarge && !f.dir.isAppendOnly() && f.dir.unfinished.MayLeave(fsx.PartialName(f.name))
}

// isOwnPartial is false for a file that someone else could have put there, to read or change the copy later.
// One that was interrupted at its very end has its final owner already.
func (f *File) isOwnPartial(st *unix.Stat_t) bool {
	fs := f.dir.fs
	isOwn := st.Uid == f.dir.tree.policy.User.UID || st.Uid == f.want.UID
	if !isOwn && !fs.Kind.IsNative() { // where root may be squashed, or all files have one owner
		f.dir.Traits(true)
		isOwn = st.Uid == fs.NewOwner
	}
	return isOwn && fsx.IsRegular(st) && st.Nlink == 1
}

// openPartial reports false if the file must do without one: another run may have it.
func (f *File) openPartial() bool {
	d, at := f.dir, fsx.At(f.dirFD, fsx.PartialName(f.name))
	fd := -1
	if st, err := at.Stat(); err == nil && f.mayResume && f.isOwnPartial(&st) {
		if st.Mode&0o600 != 0o600 {
			_ = d.tree.disk.SetMode(at, 0o600) // if it was needed, the open fails
		}
		fd, _ = d.tree.disk.OpenToWrite(at, unix.O_RDWR|unix.O_NONBLOCK, 0)
	}
	if fd < 0 {
		if _, err := at.Stat(); err == nil && !d.removeUnfinished(at.Name) {
			return false
		}
		err := d.change(func() (err error) {
			fd, err = d.tree.disk.OpenToWrite(at, unix.O_CREAT|unix.O_EXCL|unix.O_RDWR, 0o600)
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
	d.unfinished.Add(at.Name, f.name)
	f.staged, f.way, f.holds = stage.File{FD: fd, Temp: at}, asPartial, st.Size
	f.forgetLostWrites()
	f.releaseRoom()
	f.closeToOthers()
	return true
}

// forgetLostWrites makes what an earlier run left be read from the disk. The kernel
// reports a failed write-back once, and then goes on showing the lost bytes from its cache.
func (f *File) forgetLostWrites() {
	if f.holds > 0 {
		fsx.ForgetPages(f.staged.FD)
	}
}

// closeToOthers takes back what Seal may have granted.
func (f *File) closeToOthers() {
	if st, err := fsx.FD(f.staged.FD).Stat(); err == nil && st.Mode&meta.Permissions != 0o600 {
		_ = f.dir.tree.disk.SetMode(fsx.FD(f.staged.FD), 0o600) // a filesystem that refuses has no modes
	}
}

// discardPartial keeps the file for the next run, unless it is empty or spoiled, or takes room that is lacking.
func (f *File) discardPartial() {
	own := fsx.PartialName(f.name)
	if f.staged.Temp.Name == "" {
		f.dir.unfinished.Forget(own)
		return
	}
	if st, err := fsx.FD(f.staged.FD).Stat(); err == nil && st.Size > 0 && !f.spoiled && !f.lacksRoom && !f.dir.tree.isFull.Load() {
		f.closeToOthers()
		f.staged.Temp = fsx.Ref{}
		grown := max(st.Size-f.holds, 0)
		f.dir.tree.log.Count(func(s *event.Summary) { s.PartialBytes, s.Gained = s.PartialBytes+grown, s.Gained+grown })
	} else if f.dir.tree.disk.Remove(f.staged.Temp, false) == nil { // while it is still locked
		f.staged.Temp = fsx.Ref{}
		f.dir.unfinished.Forget(own)
	}
}
