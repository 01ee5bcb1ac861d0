package dest

import (
	"ringsync/internal/content/patch"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// This file lets a new file start from content that the destination has already.

// Holds returns the length of the file as it was made.
func (f *File) Holds() int64 { return f.holds }

// MayClone reports whether Clone could work.
func (f *File) MayClone() bool {
	e := &f.earlier
	return f.holds == 0 && f.way != inPlace && e.Stat != nil && min(e.Stat.Size, f.size) >= LargeFile && !e.Distrusted &&
		f.dir.tree.cfg.Clone && !f.dir.tree.cfg.WholeFiles && f.dir.fs.Kind.MayReflink()
}

// Clone tries to fill the empty file with a reflink of the earlier copy.
func (f *File) Clone() {
	old := f.openEarlier()
	if old.Size == 0 {
		return
	}
	defer fsx.Close(old.FD)
	_ = fsx.Clone(f.staged.FD, old.FD) // even a failure may leave some of it
	if st, err := fsx.FD(f.staged.FD).Stat(); err == nil {
		f.holds = st.Size
	} else {
		f.holds = old.Size
	}
}

func (f *File) openEarlier() (old patch.Part) {
	if f.earlier.Stat != nil {
		_ = f.writer.with(f.earlier.At, func(ref fsx.Ref) error { old = openPart(ref); return nil })
	}
	return old
}

// openPart returns none for a file that is empty or cannot be read.
func openPart(ref fsx.Ref) patch.Part {
	fd, st, err := fsx.OpenContent(ref.FD, ref.Name, false)
	if err != nil {
		return patch.Part{}
	}
	if st.Size == 0 {
		fsx.Close(fd)
	}
	return patch.Part{FD: fd, Size: st.Size}
}

// HasBasis is false if OpenBasis would find nothing.
func (f *File) HasBasis() bool {
	return f.buildsOnEarlier() || f.buildsOnPartial() || f.buildsOnForerunner()
}

func (f *File) buildsOnForerunner() bool {
	return f.earlier.Forerunner.Name != "" && !f.earlier.Distrusted
}

// TakesForerunners reports whether an Earlier's Forerunner would save anything.
func (t *Tree) TakesForerunners() bool { return t.cfg.FromFar && !t.cfg.WholeFiles }

func (f *File) buildsOnEarlier() bool {
	return f.earlier.Stat != nil && !f.earlier.Distrusted && !f.dir.tree.cfg.WholeFiles
}

func (f *File) buildsOnPartial() bool {
	return !f.earlier.Patch && f.mayResume && f.isResumable() && f.dir.unfinished.HasPartial(f.name)
}

// OpenBasis opens what there is to build the file from.
func (f *File) OpenBasis() (basis patch.Basis) {
	if f.buildsOnEarlier() {
		basis.Old = f.openEarlier()
	}
	if f.buildsOnForerunner() {
		_ = f.writer.with(f.earlier.Forerunner, func(ref fsx.Ref) error { basis.Other = openPart(ref); return nil })
	}
	if f.earlier.Patch {
		return patch.Basis{Own: basis.Old, Other: basis.Other}
	}
	if f.buildsOnPartial() {
		_ = f.dir.With(func(dir int) error { basis.Own = openPart(fsx.At(dir, fsx.PartialName(f.name))); return nil })
	}
	return basis
}

// FillFrom creates the file with the content of another in the destination, if that is still as it was judged.
func (f *File) FillFrom(other Entry, judged *meta.Stat) error {
	if fd, _, err := f.Create(); fd < 0 || err != nil {
		return err
	}
	return f.writer.with(other, func(ref fsx.Ref) error {
		from, st, err := fsx.OpenContent(ref.FD, ref.Name, false)
		if err != nil {
			return err
		}
		defer fsx.Close(from)
		if err := f.SetSize(0); err != nil {
			return err
		}
		if err := f.dir.tree.stager.CopyContent(f.dir.tree.log.Context(), fsx.File(from), fsx.File(f.staged.FD), st.Size); err != nil {
			return err
		}
		if now, err := fsx.FD(from).Describe(); err != nil || now.Size != judged.Size || now.Mtime != judged.Mtime || now.ID != judged.ID {
			return problem.Changing
		}
		return nil
	})
}

// Rename gives a file of the destination another name in place of its own. stays says that the old name is still there, as in a dry run.
func (w *Writer) Rename(from Entry, to Slot) (stays bool, err error) {
	to.Dir.flushWhole()
	err = w.with(from, func(old fsx.Ref) error {
		return to.Dir.With(func(dir int) error {
			from.Dir.touch()
			return to.swapIn(fsx.At(dir, to.Name), old)
		})
	})
	if err == nil {
		w.tree.manifest.Forget(from.Dir, from.Name)
	}
	return w.tree.disk.Pretends(), err
}

// IsOnMountOf reports whether an entry can be renamed from one directory to the other.
func (d *Dir) IsOnMountOf(other *Dir) bool { return d == other || d.mount() == other.mount() }
