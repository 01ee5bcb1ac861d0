package dest

import (
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// stagedFile is an open file that does not have its real name.
type stagedFile struct {
	fd   int     // -1 once closed
	temp fsx.Ref // its temporary name; zero if it has none
}

// stage makes a file in the directory, which is open as dir.
func (d *Dir) stage(dir int, mode uint32) (stagedFile, error) {
	if d.inherits {
		mode = 0
	}
	return d.tree.stageIn(d.fs, dir, mode&0o777|0o600, 0o600)
}

// stageIn makes a file without a name where it can.
func (t *Tree) stageIn(fs *filesystem, dir int, unnamedMode, namedMode uint32) (stagedFile, error) {
	if !fs.needsName.Load() {
		fd, err := fsx.Open(dir, ".", unix.O_TMPFILE|unix.O_RDWR, unnamedMode, true)
		if err != unix.EOPNOTSUPP && err != unix.EISDIR && err != unix.EINVAL {
			return stagedFile{fd: fd}, err
		}
		fs.needsName.Store(true)
	}
	temp := t.temps.name(dir)
	fd, err := fsx.Open(dir, temp.Name, unix.O_CREAT|unix.O_EXCL|unix.O_RDWR, namedMode, false)
	if err != nil {
		return stagedFile{fd: -1}, err
	}
	_ = unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) // for other hosts, where there are locks
	return stagedFile{fd: fd, temp: temp}, nil
}

// linkOpenFile gives a file without a name its first one.
func (t *Tree) linkOpenFile(fd int, to fsx.Ref) error {
	if !t.linksByProc.Load() {
		if err := fsx.FD(fd).LinkTo(to); err != unix.ENOENT {
			return err
		}
	}
	err := fsx.ByProc(fd).LinkTo(to)
	if err == nil {
		t.linksByProc.Store(true)
	}
	return err
}

// putInPlace names a staged file that is no entry of the tree, in place of any other.
func (t *Tree) putInPlace(s *stagedFile, at fsx.Ref) error {
	if s.temp.Name == "" {
		return t.linkOver(at, func(to fsx.Ref) error { return t.linkOpenFile(s.fd, to) })
	}
	if err := s.close(); err != nil {
		return err
	}
	return s.temp.RenameTo(at, true)
}

// linkOver goes through a temporary name only if it has to replace something.
func (t *Tree) linkOver(at fsx.Ref, link func(to fsx.Ref) error) error {
	if err := link(at); err != unix.EEXIST {
		return err
	}
	temp := t.temps.name(at.FD)
	defer func() { _ = temp.Unlink(false) }()
	if err := link(temp); err != nil {
		return err
	}
	return temp.RenameTo(at, true)
}

// pushOut closes a duplicate, which makes NFS and FUSE send what they have
// held back and report what went wrong, while the file stays open.
func (s *stagedFile) pushOut() error {
	dup, err := unix.FcntlInt(uintptr(s.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.Close(dup)
	}
	if err == unix.EINTR { // the descriptor is gone, but the answer did not come
		err = fsx.Fsync(s.fd)
	}
	return os.NewSyscallError("close", err)
}

func (s *stagedFile) close() error {
	fd := s.fd
	if s.fd = -1; fd < 0 {
		return nil
	}
	if err := unix.Close(fd); err != unix.EINTR {
		return os.NewSyscallError("close", err)
	}
	return nil
}

// discard reports whether nothing is left. What is, the next run removes.
func (s *stagedFile) discard() (gone bool) {
	_ = s.close()
	temp := s.temp
	s.temp = fsx.Ref{}
	return temp.Name == "" || temp.Unlink(false) == nil
}

// withScratchFile lends use an empty file in the directory.
func (d *Dir) withScratchFile(use func(file fsx.Ref) error) error {
	return d.With(func(dir int) error {
		var file stagedFile
		err := d.change(func() (err error) { file, err = d.stage(dir, 0o600); return err })
		if err != nil {
			return err
		}
		defer file.discard()
		return use(fsx.FD(file.fd))
	})
}
