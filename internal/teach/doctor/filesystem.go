package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// Filesystem is what the one at Path can do. Unless Tested, only Type is known.
type Filesystem struct {
	Path            string `json:"path"`
	Type            string `json:"type"`
	Tested          bool   `json:"tested"`
	DirectAlignment int    `json:"direct_alignment"` // 0 if O_DIRECT is refused
	Polling         bool   `json:"polling"`
	Reflink         bool   `json:"reflink"`
	TimePrecision   int64  `json:"time_precision_ns"` // 0 if times are not kept
}

func (r *Report) examineFilesystem(path string) error {
	dir, _, err := operand.Source(path)
	if err != nil {
		return err
	}
	root, err := fsx.OpenRoot(dir)
	if err != nil {
		return problem.Entry("open", dir, err)
	}
	defer fsx.Close(root)
	fs := &Filesystem{Path: text.Quote(path), Type: text.Quote(fsx.TypeOf(root))}
	r.Filesystem = fs

	files := scratchFiles{dir: dir, named: !fsx.FilesystemOf(root).IsNative()}
	defer files.removeNames()
	r.Auto, err = askAuto(files.open)
	if err == nil {
		err = fs.try(files.open, r.Ring.Works)
	}
	if err != nil {
		r.problem(fmt.Sprintf("the filesystem was not tested, because a scratch file in %s failed: %v", text.Quote(dir), err),
			"name a directory on it that you can write to")
		return nil
	}
	if fs.DirectAlignment == 0 {
		r.problem("the filesystem refuses O_DIRECT, so --direct goes through the page cache", "leave --direct out, or use ext4 or XFS")
	}
	if fs.TimePrecision == 0 || fs.TimePrecision >= 1e7 {
		r.problem("the filesystem stores times coarsely or not at all, so a quick change that keeps a file's size can be missed", "pass -c to compare content")
	}
	return nil
}

// scratchFiles have no names, except on filesystems that may need them. SMB
// can neither date a file without a name, nor reopen it with O_DIRECT.
type scratchFiles struct {
	dir   string
	named bool
	paths []string
}

func (s *scratchFiles) open() (int, error) {
	if !s.named {
		return fsx.OpenScratch(s.dir)
	}
	file, err := os.CreateTemp(s.dir, ".ringsync-doctor-*")
	if err != nil {
		return -1, errors.Unwrap(err)
	}
	defer file.Close()
	s.paths = append(s.paths, file.Name())
	return unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
}

func (s *scratchFiles) removeNames() {
	for _, path := range s.paths {
		_ = os.Remove(path)
	}
}

func (fs *Filesystem) try(scratch scratchMaker, haveRing bool) error {
	const size = 64 << 10
	a, err := scratch()
	if err != nil {
		return err
	}
	defer fsx.Close(a)
	b, err := scratch()
	if err != nil {
		return err
	}
	defer fsx.Close(b)
	if _, err := unix.Write(a, make([]byte, size)); err != nil {
		return os.NewSyscallError("write", err)
	}

	fs.Tested = true
	fs.TimePrecision = fsx.FD(a).TimePrecision()
	fs.Reflink = unix.IoctlFileClone(b, a) == nil
	fs.DirectAlignment = min(fsx.EnableDirect(a), fsx.EnableDirect(b))
	if haveRing && fs.DirectAlignment > 0 {
		// A polled ring can be made anywhere. Only a real transfer tells.
		if e, err := engine.Open("uring", engine.Options{With: engine.IOPoll}); err == nil {
			e.Copy(context.Background(), engine.Job{
				Src: a, Dst: b, Align: fs.DirectAlignment, Ranges: []engine.Range{{Length: size}},
				Done: func(result engine.Result) { fs.Polling = result.Err == nil },
			})
			return e.Close()
		}
	}
	return nil
}
