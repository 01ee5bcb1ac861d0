package snapshot

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/index"
	"ringsync/internal/sys/fsx"
)

// indexFile is a snapshot's index, open for reading.
type indexFile struct {
	*index.Reader
	file *os.File
}

func indexPath(id string) string { return fsx.Join(controlName, id+indexSuffix) }

// openIndex takes the directory of snapshots. Its error matches fs.ErrNotExist if there is no index.
func openIndex(dir int, id string) (*indexFile, error) {
	control, err := openSubdir(dir, controlName)
	if err != nil {
		return nil, err
	}
	defer fsx.Close(control)
	fd, _, err := fsx.OpenContent(control, id+indexSuffix, false)
	if err != nil {
		return nil, err
	}
	f := &indexFile{file: os.NewFile(uintptr(fd), id+indexSuffix)}
	if f.Reader, err = index.Open(fsx.File(fd), id); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *indexFile) close() { _ = f.file.Close() }

// draft is an index that is being built. It has no name until it is published.
type draft struct {
	*index.Builder
	scratch int
}

// createPrivate is for an index, which names files that other users may not see.
func (s *store) createPrivate(name string) (int, error) {
	_ = fsx.At(s.control, name).Unlink(false) // if it stays, the open fails
	return fsx.Open(s.control, name, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL, 0o600, false)
}

func (s *store) createNameless() (int, error) {
	fd, err := s.createPrivate(s.scratch)
	_ = fsx.At(s.control, s.scratch).Unlink(false) // or else its next user does
	return fd, s.failure("write in", controlName, err)
}

func (s *store) newDraft() (*draft, error) {
	fd, err := s.createNameless()
	if err != nil {
		return nil, err
	}
	return &draft{index.NewBuilder(fsx.File(fd)), fd}, nil
}

func (d *draft) close() { fsx.Close(d.scratch) }

// publishIndex gives a snapshot its index in one step, in place of any that it has.
func (s *store) publishIndex(d *draft, id string) error {
	scratch := fsx.At(s.control, s.scratch)
	fd, err := s.createPrivate(s.scratch)
	if err == nil {
		s.handOver(fd)
		if _, err = d.Write(fsx.File(fd), id); err == nil {
			err = fsx.Fsync(fd)
		}
		err = cmp.Or(err, os.NewSyscallError("close", unix.Close(fd)))
	}
	if err == nil {
		err = scratch.RenameTo(fsx.At(s.control, id+indexSuffix), true)
	}
	if err == nil {
		return s.failure("write", indexPath(id), flushDir(s.control))
	}
	_ = scratch.Unlink(false) // it may be filling the disk
	return s.failure("write", indexPath(id), err)
}
