package dest

import (
	"cmp"
	"context"
	"os"
	"path"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/volume"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// A directory for partial files holds them under their own names. There is one for the whole
// run, or else one below each directory that needs it, for as long as it holds anything.

// partialDir is what a directory knows of its own.
type partialDir struct {
	inSource bool // the source has an entry of that name
	look     sync.Once
	exists   bool
}

func (t *Tree) hasPartialDirs() bool {
	return t.cfg.PartialSubdir != "" || t.places.Partials.Place != nil
}

// partialDirTop is the entry of each directory that is, or leads to, its partial files.
func (t *Tree) partialDirTop() string {
	top, _, _ := strings.Cut(string(t.cfg.PartialSubdir), "/")
	return top
}

// withPartialDir runs use while the open directory's partial files can be reached. It follows no symlink.
func (d *Dir) withPartialDir(create bool, use func(partials int) error) error {
	t := d.tree
	above, below := d.fd, string(t.cfg.PartialSubdir)
	if place := t.places.Partials.Place; place != nil {
		above, below = place.Base, cmp.Or(path.Join(place.Missing...), ".")
	} else if top := t.partialDirTop(); d.partials.inSource || t.protectsAtOrBelow(d, top) || t.places.FileSources.HasAtOrBelow(d.PathOf(top)) {
		return problem.NameTaken
	}
	partials, err := fsx.OpenLong(above, below, unix.O_RDONLY, false)
	if err == unix.ENOENT && create {
		if err = d.change(func() error { return t.makeLast(above, below) }); err == nil || err == unix.EEXIST {
			partials, err = fsx.OpenLong(above, below, unix.O_RDONLY, false)
		}
	}
	if err != nil {
		return err
	}
	defer fsx.Close(partials)
	return use(partials)
}

func (t *Tree) makeLast(above int, below string) error {
	parent, err := fsx.OpenLong(above, path.Dir(below), unix.O_PATH, false)
	if err != nil {
		return err
	}
	defer fsx.Close(parent)
	return t.disk.MakeDir(fsx.At(parent, path.Base(below)), 0o700)
}

// removePartialDir removes the open directory's own, if that is empty.
func (d *Dir) removePartialDir() {
	if own := string(d.tree.cfg.PartialSubdir); own != "" {
		_ = d.change(func() error { return d.tree.disk.Remove(fsx.At(d.fd, own), true) })
	}
}

// mayHavePartials looks once, to spare each file of the open directory the search.
func (d *Dir) mayHavePartials() bool {
	u := &d.partials
	u.look.Do(func() { u.exists = d.withPartialDir(false, func(int) error { return nil }) == nil })
	return u.exists
}

// putInPartialDir takes the staged file there, in place of any other of its name.
func (f *File) putInPartialDir() (err error) {
	const mostTries = 16 // another worker or run may remove the directory while it is empty
	for tries := 0; tries == 0 || problem.IsErrno(err, unix.ENOENT) && tries < mostTries; tries++ {
		err = f.dir.withPartialDir(true, func(partials int) error { return f.putAt(fsx.At(partials, f.name)) })
	}
	return os.NewSyscallError("set aside", err)
}

func (f *File) putAt(to fsx.Ref) (err error) {
	t := f.dir.tree
	if f.staged.Temp.Name == "" {
		err = t.stager.PutInPlace(&f.staged, to)
	} else if err = t.disk.Rename(f.staged.Temp, to, true); err == nil {
		f.staged.Temp = fsx.Ref{}
	}
	if !problem.IsErrno(err, unix.EXDEV) {
		return err
	}
	copied, err := t.stager.Create(volume.New(to.FD), to.FD, 0o600, 0o600)
	if err != nil {
		return err
	}
	defer t.stager.Discard(&copied)
	if err := t.stager.CopyWhole(context.Background(), f.staged.FD, copied.FD); err != nil {
		return err
	}
	if err := t.stager.PutInPlace(&copied, to); err != nil {
		return err
	}
	t.stager.Discard(&f.staged)
	return nil
}

// takeFromPartialDir makes an earlier run's file this run's partial file, which trusts none of it.
func (f *File) takeFromPartialDir() bool {
	d, own := f.dir, fsx.PartialName(f.name)
	if !d.tree.hasPartialDirs() || !f.mayResume || !d.mayHavePartials() || !d.unfinished.MayLeave(own) {
		return false
	}
	err := d.withPartialDir(false, func(partials int) error {
		kept := fsx.At(partials, f.name)
		if st, err := kept.Stat(); err != nil || !f.isOwnPartial(&st) {
			return unix.ENOENT
		}
		return d.change(func() error { return f.dir.tree.disk.Rename(kept, fsx.At(f.dirFD, own), false) })
	})
	if err != nil {
		return false
	}
	d.unfinished.Add(own, f.name)
	d.removePartialDir()
	return true
}

// dropFromPartialDir removes a file that is of no more use, and leaves it if it cannot.
func (d *Dir) dropFromPartialDir(name string) {
	if !d.tree.hasPartialDirs() {
		return
	}
	_ = d.With(func(int) error {
		if d.mayHavePartials() && d.withPartialDir(false, func(partials int) error { return d.tree.disk.Remove(fsx.At(partials, name), false) }) == nil {
			d.removePartialDir()
		}
		return nil
	})
}
