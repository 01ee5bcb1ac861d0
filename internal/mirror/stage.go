package mirror

import (
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
)

// stagedFile is a file that does not have its real name yet.
type stagedFile struct {
	fd   int     // -1 once closed
	temp fsx.Ref // its temporary name; zero if it has none
}

// stage makes a file in the open directory d. With no name, nobody can open it
// and a kill leaves nothing behind; with one, only its owner can.
func (w *worker) stage(d *directory, dir int, mode uint32) (file stagedFile, err error) {
	err = d.change(func() (err error) { file, err = w.tryStage(d, dir, mode); return err })
	return file, err
}

func (w *worker) tryStage(d *directory, dir int, mode uint32) (stagedFile, error) {
	if !d.fs.needsName.Load() {
		if d.inherits {
			mode = 0
		}
		fd, err := fsx.Open(dir, ".", unix.O_TMPFILE|unix.O_RDWR, mode&0o777|0o600, true)
		if err != unix.EOPNOTSUPP && err != unix.EISDIR && err != unix.EINVAL {
			return stagedFile{fd: fd}, err
		}
		d.fs.needsName.Store(true)
	}
	return w.temps.stageNamed(dir, 0o600)
}

func (t *temporaries) stageNamed(dir int, mode uint32) (stagedFile, error) {
	temp := t.name(dir)
	fd, err := fsx.Open(dir, temp.Name, unix.O_CREAT|unix.O_EXCL|unix.O_RDWR, mode, false)
	if err != nil {
		return stagedFile{fd: -1}, err
	}
	_ = unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) // for other hosts, where there are locks
	return stagedFile{fd: fd, temp: temp}, nil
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

// discard frees whatever is left of the file: nothing, once it is published.
func (s *stagedFile) discard() {
	_ = s.close()
	if s.temp.Name != "" {
		_ = s.temp.Unlink(false) // failing that, the next run does
		s.temp = fsx.Ref{}
	}
}

// withScratchFile lends use an empty file in d.
func (w *worker) withScratchFile(d *directory, use func(file fsx.Ref) error) error {
	return d.with(func(dir int) error {
		file, err := w.stage(d, dir, 0o600)
		if err != nil {
			return err
		}
		defer file.discard()
		return use(fsx.FD(file.fd))
	})
}
