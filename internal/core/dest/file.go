package dest

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/stage"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// File is a regular file on its way to its name: Create, the bytes, Seal,
// perhaps Commit, and Publish. Discard must come last in any case.
type File struct {
	writer *Writer
	dir    *Dir
	name   string
	want   meta.Meta // as far as it is known before the source is opened
	size   int64

	earlier   Earlier
	mayResume bool

	dirFD        int  // while inUse
	inUse        bool // it keeps its directory open
	way          way
	staged       stage.File
	loan         *loan      // nil unless another run may read it
	holds        int64      // bytes, when it was made
	untouched    *meta.Stat // in place: how it was, unless it was torn already
	leaveNote    func()     // in place: ends the dating of its note
	mayHaveBytes bool       // it has been handed to whoever fills it
	reserved     bool       // Reserve has been called, as it is before the first byte
	noRoom       error      // what ENOSPC will mean, if it comes
	lacksRoom    bool       // and it has come
	sealed       bool       // so it has all its bytes
	counted      bool       // in its writer's inStagedDirs
	rides        bool       // it is flushed with its staged directory
	spoiled      bool       // its flush has failed
}

// way is where a file is until it is complete.
type way int

const (
	// aside: it has no name, so nobody can open it and a kill leaves nothing
	// behind; or else a temporary one that only its owner can open.
	aside       way = iota
	inStagedDir     // under its own name (staged_dir.go)
	asPartial       // under a name that the next run can find (partial.go)
	inPlace         // it is the old copy (in_place.go)
	inScratch       // like aside, in another directory (scratch.go)
	atEnd           // it is complete, and waits for the end of the run (delay.go)
)

// Earlier is a copy that may have some of a file's content.
type Earlier struct {
	At   Entry
	Stat *meta.Stat // nil if there is none
	// Patch says that it is to be updated in place.
	Patch bool
	// Distrusted rules out a reflink of it, a partial file, and taking bytes from either.
	Distrusted bool
	// Forerunner, if it has a name, is another file that this one may have grown from.
	Forerunner Entry
}

// Prepare readies a File, which may have been used before, without making anything.
func (w *Writer) Prepare(f *File, to Entry, want meta.Meta, size int64, earlier Earlier) {
	*f = File{writer: w, dir: to.Dir, name: to.Name, want: want, size: size, earlier: earlier, mayResume: !earlier.Distrusted, staged: stage.File{FD: -1}}
}

// WantsBytes is false in a dry run.
func (f *File) WantsBytes() bool { return !f.dir.tree.disk.Pretends() }

// Create makes the file. In a dry run, its descriptor is negative.
func (f *File) Create() (fd int, device uint64, err error) {
	if f.dirFD, err = f.dir.open(); err != nil {
		return -1, 0, os.NewSyscallError("open the directory of", err)
	}
	f.inUse = true
	if f.earlier.Stat != nil && f.earlier.At.Reference == 0 && f.dir.isAppendOnly() {
		return -1, 0, errAppendOnly
	}
	if !f.WantsBytes() {
		return -1, 0, nil
	}
	device = f.dir.fs.Device
	var patches bool
	if f.earlier.Patch {
		patches, err = f.openInPlace()
	}
	switch {
	case patches:
	case f.writer.admit(f.dir, f.size):
		f.way, f.counted, err = inStagedDir, true, f.createInStagedDir()
	case (f.takeFromPartialDir() || f.isResumable()) && f.openPartial():
	case f.dir.tree.scratch != nil:
		device, err = f.createInScratch()
	default:
		err = f.dir.change(func() (err error) { f.staged, err = f.dir.stage(f.dirFD, f.want.Mode); return err })
	}
	if err == nil {
		err = f.preallocate()
	}
	f.mayHaveBytes = err == nil
	return f.staged.FD, device, os.NewSyscallError("create", err)
}

func (f *File) createInStagedDir() (err error) {
	f.staged.FD, err = f.dir.tree.disk.OpenToWrite(fsx.At(f.dirFD, f.name), unix.O_CREAT|unix.O_EXCL|unix.O_RDWR, f.want.Mode&0o777|0o600)
	if err == nil {
		f.staged.Temp = fsx.At(f.dirFD, f.name)
	}
	return nameTaken(err)
}

// BypassCache turns O_DIRECT on, and returns the alignment, or 0 if that is refused.
func (f *File) BypassCache() int { return fsx.EnableDirect(f.staged.FD) }

// SetSize makes the file end in a hole.
func (f *File) SetSize(size int64) error { return fsx.File(f.staged.FD).Truncate(size) }

// Explain turns an error in writing the file into what it means for the run.
func (f *File) Explain(err error) error {
	f.lacksRoom = problem.IsErrno(err, unix.ENOSPC, unix.EDQUOT, unix.EFBIG)
	if f.noRoom != nil && errors.Is(err, unix.ENOSPC) && !errors.Is(err, problem.NoRoom) {
		return f.noRoom
	}
	return err
}

// Seal gives the filled file its metadata.
func (f *File) Seal(want meta.Meta) error {
	d, t := f.dir, f.dir.tree
	f.sealed = true
	if err := f.leaveScratch(t.log.Context()); err != nil {
		return err
	}
	switch {
	case !f.WantsBytes():
		return nil
	case f.way == inPlace && f.flushesInPlace(): // before the time that makes it look current
		if err := t.log.Step(event.FlushContent, "fsync", func() error { return fsx.Fsync(f.staged.FD) }); err != nil {
			return os.NewSyscallError("fsync", err)
		}
	case !d.fs.Kind.IsNative():
		if err := f.staged.PushOut(); err != nil { // first, because late writes would move the mtime
			return err
		}
	}
	if f.way == inPlace || f.way == asPartial || f.way == inScratch {
		return d.reapply(fsx.FD(f.staged.FD), f.name, want)
	}
	if d.inherits || !d.fs.KeepsStat() {
		return d.applyToNew(fsx.FD(f.staged.FD), f.name, want)
	}
	have, err := f.writer.defaults.of(f)
	if err != nil {
		return err
	}
	return d.apply(fsx.FD(f.staged.FD), f.name, want, have)
}

// stagedDefaults is the metadata that a new file comes with. That is alike for
// each of one mode in one directory, so remembering it saves a stat for each file.
type stagedDefaults struct {
	dir     *Dir
	mode    uint32
	private bool // it was made for its owner alone, whatever the mode
	meta    meta.Meta
}

func (s *stagedDefaults) of(f *File) (meta.Meta, error) {
	if private := f.staged.Temp.Name != "" && f.way != inStagedDir; s.dir != f.dir || s.mode != f.want.Mode || s.private != private {
		st, err := fsx.FD(f.staged.FD).Describe()
		if err != nil {
			return meta.Meta{}, err
		}
		st.Mtime.Nsec = -1 // which no source has
		*s = stagedDefaults{f.dir, f.want.Mode, private, st.Meta(nil)}
	}
	return s.meta, nil
}

// Publish gives the complete file its real name.
func (f *File) Publish(slot Slot) error {
	if f.way == inPlace || f.way == inStagedDir { // it has that name already
		return f.publish(slot)
	}
	return f.dir.tree.log.Step(event.GiveName, "", func() error { return f.publish(slot) })
}

func (f *File) publish(slot Slot) error {
	t, at := f.dir.tree, fsx.At(f.dirFD, f.name)
	defer f.loan.recall()()
	if f.way == inPlace {
		return f.publishInPlace()
	}
	if f.way == atEnd {
		return f.publishDelayed(slot)
	}
	if f.staged.Temp.Name == "" {
		return slot.linkInto(at, func(to fsx.Ref) error { return t.stager.LinkOpenFile(f.staged.FD, to) })
	}
	finish := f.staged.Close
	if f.way == asPartial && !f.dir.fs.Kind.IsSMB() { // it stays locked until it has its name, unless an open file cannot be renamed
		finish = f.staged.PushOut
	}
	if err := finish(); err != nil {
		return err
	}
	if f.way != inStagedDir {
		if err := slot.swapIn(at, f.staged.Temp); err != nil {
			return err
		}
	}
	f.staged.Temp = fsx.Ref{}
	return nil
}

// Discard frees whatever is left of the file: nothing but descriptors, once it is published.
func (f *File) Discard() {
	if !f.inUse {
		return
	}
	f.keepInterrupted()
	defer f.loan.recall()()
	switch f.way {
	case asPartial:
		f.discardPartial()
	case inPlace:
		f.discardInPlace()
	}
	stays := f.staged.Temp.Name == ""
	gone := f.dir.tree.stager.Discard(&f.staged)
	if f.way == inStagedDir {
		f.endInStagedDir(stays, gone)
	}
	f.dir.EndUse()
	f.inUse = false
}
