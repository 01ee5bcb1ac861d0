package dest

import (
	"context"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/stage"
	"ringsync/internal/core/dest/volume"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// A run may have a scratch directory, in which files are written until they are
// complete. From another mount, each is then copied, and published as any other.

// scratchDir is open for the whole run.
type scratchDir struct {
	fd    int
	fs    *volume.Volume
	mount fsx.Place
}

func (t *Tree) openScratch() error {
	spelled := t.places.Scratch
	if spelled.Place == nil {
		return nil
	}
	fd, err := fsx.Open(spelled.Place.Base, ".", unix.O_RDONLY, 0, false)
	if err == nil {
		t.scratch = &scratchDir{fd: fd, fs: volume.New(fd)}
		t.scratch.mount, err = fsx.FD(fd).Place()
	}
	if err != nil {
		return &problem.Problem{Code: problem.Unusable, Role: problem.Scratch, Path: spelled.Path, Err: err}
	}
	return nil
}

func (s *scratchDir) close() {
	if s != nil {
		fsx.Close(s.fd)
	}
}

func (f *File) createInScratch() (device uint64, err error) {
	t := f.dir.tree
	f.way = inScratch
	f.staged, err = t.stager.Create(t.scratch.fs, t.scratch.fd, 0o600, 0o600)
	return t.scratch.mount.Dev, err
}

// leaveScratch takes the file to where it can be given its name.
func (f *File) leaveScratch(ctx context.Context) (err error) {
	d, t := f.dir, f.dir.tree
	if f.way != inScratch || d.mount() == t.scratch.mount {
		return nil
	}
	written := f.staged
	defer t.stager.Discard(&written)
	f.staged, f.way = stage.File{FD: -1}, aside
	var patches bool
	if f.mustOverwrite() {
		if patches, err = f.openInPlace(); patches && err == nil {
			err = f.SetSize(0)
		}
	}
	if !patches {
		err = d.change(func() (err error) { f.staged, err = d.stage(f.dirFD, f.want.Mode); return err })
	}
	if err != nil {
		return os.NewSyscallError("create", err)
	}
	return t.stager.CopyWhole(ctx, written.FD, f.staged.FD)
}

// mustOverwrite reports a complete file that has room only in place of its old copy, which is what a scratch directory is for.
func (f *File) mustOverwrite() bool {
	old := f.earlier.Stat
	if !f.sealed || old == nil || f.earlier.At.Reference > 0 || f.dir.tree.cfg.Delay {
		return false
	}
	free, _, ok := fsx.Space(f.dirFD)
	return ok && free < f.size && f.size <= free+old.Blocks*512
}
