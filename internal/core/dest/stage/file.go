package stage

import (
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/flush"
	"ringsync/internal/core/dest/volume"
	"ringsync/internal/sys/fsx"
)

// File is an open file that does not have its real name.
type File struct {
	FD   int     // -1 once closed
	Temp fsx.Ref // its temporary name; zero if it has none
}

// Create makes a file without a name where it can.
func (s *Stager) Create(v *volume.Volume, dir int, unnamedMode, namedMode uint32) (File, error) {
	if !v.NeedsName.Load() {
		fd, err := s.Disk.OpenToWrite(fsx.Ref{FD: dir, Name: ".", Follow: true}, unix.O_TMPFILE|unix.O_RDWR, unnamedMode)
		if err != unix.EOPNOTSUPP && err != unix.EISDIR && err != unix.EINVAL {
			return File{FD: fd}, err
		}
		v.NeedsName.Store(true)
	}
	temp := s.Name(dir)
	fd, err := s.Disk.OpenToWrite(temp, unix.O_CREAT|unix.O_EXCL|unix.O_RDWR, namedMode)
	if err != nil {
		return File{FD: -1}, err
	}
	_ = unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) // for other hosts, where there are locks
	return File{FD: fd, Temp: temp}, nil
}

// LinkOpenFile gives a file without a name its first one.
func (s *Stager) LinkOpenFile(fd int, to fsx.Ref) error {
	if !s.linksByProc.Load() {
		if err := s.Disk.Link(fsx.FD(fd), to); err != unix.ENOENT {
			return err
		}
	}
	err := s.Disk.Link(fsx.ByProc(fd), to)
	if err == nil {
		s.linksByProc.Store(true)
	}
	return err
}

// GiveName gives the file a temporary name in dir, if it has none. That must come
// before an fsync: btrfs logs nothing of a file without a name.
func (s *Stager) GiveName(f *File, dir int) error {
	if f.Temp.Name != "" {
		return nil
	}
	temp := s.Name(dir)
	err := s.LinkOpenFile(f.FD, temp)
	if err == nil {
		f.Temp = temp
	}
	return err
}

// ReadyToFlush is GiveName, but for a directory that would keep the name for good.
// There, btrfs is made to commit all that it has.
func (s *Stager) ReadyToFlush(f *File, dir int) error {
	switch {
	case !fsx.FD(dir).IsAppendOnly():
		return s.GiveName(f, dir)
	case fsx.FilesystemOf(f.FD) == unix.BTRFS_SUPER_MAGIC:
		return fsx.Syncfs(f.FD)
	}
	return nil
}

// Flush puts a file that is to be named in dir on the disk.
func (s *Stager) Flush(f *File, dir int) error {
	if err := s.ReadyToFlush(f, dir); err != nil {
		return err
	}
	return flush.Content(f.FD)
}

// PushOut closes a duplicate, which makes NFS and FUSE send what they have
// held back and report what went wrong, while the file stays open.
func (f *File) PushOut() error {
	dup, err := unix.FcntlInt(uintptr(f.FD), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.Close(dup)
	}
	if err == unix.EINTR { // the descriptor is gone, but the answer did not come
		err = fsx.Fsync(f.FD)
	}
	return os.NewSyscallError("close", err)
}

// Close may be called again.
func (f *File) Close() error {
	fd := f.FD
	if f.FD = -1; fd < 0 {
		return nil
	}
	if err := unix.Close(fd); err != unix.EINTR {
		return os.NewSyscallError("close", err)
	}
	return nil
}

// PutInPlace names a file that is no entry of the tree, in place of any other.
func (s *Stager) PutInPlace(f *File, at fsx.Ref) error {
	if f.Temp.Name == "" {
		return s.linkOver(at, func(to fsx.Ref) error { return s.LinkOpenFile(f.FD, to) })
	}
	if err := f.Close(); err != nil {
		return err
	}
	err := s.Disk.Rename(f.Temp, at, true)
	if err == nil {
		f.Temp = fsx.Ref{}
	}
	return err
}

// LinkOver gives an inode another name, in place of any other entry.
func (s *Stager) LinkOver(from, at fsx.Ref) error {
	return s.linkOver(at, func(to fsx.Ref) error { return s.Disk.Link(from, to) })
}

// linkOver goes through a temporary name only if it has to replace something.
func (s *Stager) linkOver(at fsx.Ref, link func(to fsx.Ref) error) error {
	if err := link(at); err != unix.EEXIST {
		return err
	}
	return s.replace(at, link)
}

// Discard reports whether nothing is left. What is, the next run removes.
func (s *Stager) Discard(f *File) (gone bool) {
	_ = f.Close()
	temp := f.Temp
	f.Temp = fsx.Ref{}
	return temp.Name == "" || s.Disk.Remove(temp, false) == nil
}
