package doctor

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/fsx"
	"ringsync/internal/operand"
	"ringsync/internal/text"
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

	isFUSE, inMemory bool
}

func (r *Report) examineFilesystem(path string) error {
	dir, _, err := operand.Source(path)
	if err != nil {
		return err
	}
	root, err := fsx.OpenRoot(dir)
	if err != nil {
		return fsx.PathError("open", dir, err)
	}
	defer fsx.Close(root)
	kind := fsx.FilesystemOf(root)
	fs := &Filesystem{Path: text.Quote(path), Type: text.Quote(fsx.TypeOf(root)), isFUSE: kind.IsFUSE(), inMemory: kind.IsMemory()}
	r.Filesystem = fs

	if err := fs.try(dir, r.Ring.Works); err != nil {
		r.problem(fmt.Sprintf("the filesystem was not tested, because a scratch file in %s failed: %v", text.Quote(dir), err),
			"name a directory on it that you can write to")
		return nil
	}
	if fs.DirectAlignment == 0 {
		r.problem("the filesystem refuses O_DIRECT, so --direct goes through the page cache", "leave --direct out, or use ext4 or XFS")
	}
	if fs.TimePrecision == 0 || fs.TimePrecision >= 1e7 {
		r.problem("the filesystem keeps coarse times or none, so a quick change of the same size can go unseen", "pass -c where that matters")
	}
	return nil
}

// try uses two scratch files that have no name.
func (fs *Filesystem) try(dir string, haveRing bool) error {
	const size = 64 << 10
	a, err := fsx.OpenScratch(dir)
	if err != nil {
		return err
	}
	defer fsx.Close(a)
	b, err := fsx.OpenScratch(dir)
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
	if haveRing && fs.DirectAlignment > 0 && !fs.isFUSE {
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
