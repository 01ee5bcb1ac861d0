package dest

import (
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// A new directory can be staged as a whole. It is made under a temporary name,
// closed to others. Its small files are written straight into it under their own
// names, and it takes its real name when they are complete and flushed. A real path
// never shows an incomplete file, and each file saves a link or a rename.

// These bound the work that a kill can waste. Past either, the directory takes
// its name, and its other files are published one by one.
const (
	maxStagedFiles = 1024
	maxStagedBytes = 16 << 20
	// LargeFile is the size from which a file ends the staging of its directory.
	LargeFile = 1 << 20
	// maxStagedDepth bounds the search in openBelow.
	maxStagedDepth = 32
)

// stagedDir is the state of a directory that does not have its name. Dir.mu guards it.
//
// It keeps the directory open, so that nothing is looked up by the temporary
// name, and its parent too, which holds the lock that says that the run is alive.
type stagedDir struct {
	temp     fsx.Ref
	replaces *meta.Stat // what has its name meanwhile, if anything
	writing  int        // files that are not complete
	files    int
	bytes    int64
	full     bool     // it takes no more files
	spoiled  bool     // it holds a file that is incomplete, or may not be on the disk
	riders   []string // files that are complete and closed, and have yet to be flushed
}

// StageDir is MakeDir for a directory whose files are about to be copied. EndVisit must follow.
func (d *Dir) StageDir(name string) (*Dir, error) {
	if t := d.tree; !t.mayStageIn(d) || t.places.AboveOutputs.Has(d, name) {
		return d.MakeDir(name, 0o700)
	}
	return d.stageDir(name, nil)
}

func (d *Dir) stageDir(name string, replaces *meta.Stat) (*Dir, error) {
	t := d.tree
	t.committer.MakeRoom()
	if !d.fs.Kind.IsNative() {
		d.Traits(true) // which can save each file two trips to a server
	}
	parentFD, err := d.open()
	if err != nil {
		return nil, err
	}
	child := d.child(name, Created)
	child.staged = &stagedDir{temp: t.stager.DirectoryName(parentFD), replaces: replaces}
	if err = child.makeStaged(); err != nil {
		d.EndUse()
		return nil, os.NewSyscallError("mkdir", err)
	}
	return child, nil
}

func (d *Dir) makeStaged() (err error) {
	temp := d.staged.temp
	if err := d.parent.change(func() error { return d.tree.disk.MakeDir(temp, 0o700) }); err != nil {
		return err
	}
	if d.fd, err = fsx.Open(temp.FD, temp.Name, unix.O_RDONLY|unix.O_DIRECTORY, 0, false); err == nil {
		d.users, d.wasStaged = 1, true
		if err = d.begin(); err != nil {
			d.EndUse()
		}
	}
	if err != nil {
		_ = d.tree.disk.Remove(temp, true) // failing that, the next run does
	}
	return err
}

// mayStageIn reports whether a new directory in this one can be staged.
func (t *Tree) mayStageIn(parent *Dir) bool {
	if !t.stagesDirs || parent.depth >= maxStagedDepth || parent.isAppendOnly() {
		return false
	}
	// It is renamed while other workers are busy in it. SMB refuses that, and a
	// FUSE server that works by path may lose track of their files.
	kind := parent.fs.Kind
	return kind.IsNative() || kind.IsNFS() || kind == unix.OVERLAYFS_SUPER_MAGIC
}

// admit reports whether a file is to be written straight into the directory. If so, endInStagedDir must follow.
func (w *Writer) admit(d *Dir, size int64) bool {
	if !d.wasStaged {
		return false
	}
	d.mu.Lock()
	s := d.staged
	fits := s != nil && !s.full && s.files < maxStagedFiles && (size < LargeFile && s.bytes < maxStagedBytes || s.replaces != nil && s.bytes < resumeFrom)
	if fits {
		s.writing, s.files, s.bytes = s.writing+1, s.files+1, s.bytes+size
		w.inStagedDirs++
	}
	d.mu.Unlock()
	if !fits {
		d.updateStaged(func(s *stagedDir) { s.full = true })
	}
	return fits
}

// uncount comes when the file has no more need of its writer's engine.
func (f *File) uncount() {
	if f.counted {
		f.counted = false
		f.writer.inStagedDirs--
	}
}

// endInStagedDir takes whether the file has been published, and if not, removed.
func (f *File) endInStagedDir(published, gone bool) {
	f.uncount()
	f.dir.updateStaged(func(s *stagedDir) {
		s.writing, s.spoiled = s.writing-1, s.spoiled || !gone
		if published && f.rides {
			s.riders = append(s.riders, f.name)
		}
	})
}

// KeepsDirsWaiting reports whether a directory's name waits for one of this writer's files.
func (w *Writer) KeepsDirsWaiting() bool { return w.inStagedDirs > 0 }

// EndVisit is EndUse for the one who opened the directory, once all its own files have been started.
func (d *Dir) EndVisit() {
	if d.wasStaged {
		d.updateStaged(func(s *stagedDir) { s.full = true })
	}
	d.EndUse()
}

// updateStaged publishes the directory if the change leaves it nothing to wait for.
func (d *Dir) updateStaged(change func(*stagedDir)) {
	d.mu.Lock()
	s := d.staged
	if s != nil {
		change(s)
	}
	ready := s != nil && s.full && s.writing == 0
	if ready {
		d.staged = nil
	}
	d.mu.Unlock()
	if ready && len(s.riders) > 0 {
		d.commit(s)
	} else if ready {
		d.publish(s)
	}
}

func (d *Dir) publish(s *stagedDir) {
	err := error(unix.EIO)
	if !s.spoiled {
		err = d.tree.log.Step(event.GiveName, "", func() error { return d.parent.swapInDir(s.temp, d.name, s.replaces) })
	}
	if err == nil {
		d.EndUse()
		d.parent.EndUse()
		return
	}
	// Work below it may be under way, so it stays open until its last hold goes.
	d.unpublished = s.temp.Name
	d.tree.unpublished.Store(d)
	d.parent.Fail("mkdir", d.name, err)
}

// discardUnpublished completes a directory that could not take its name.
func (d *Dir) discardUnpublished() {
	d.EndUse()
	if d.tree.disk.RemoveTree(d.tree.log.Context(), fsx.At(d.parent.fd, d.unpublished)) != nil {
		d.parent.hasLeftover.Store(true)
	}
	d.parent.EndUse()
}

// Unpublished returns the path of a directory whose files were copied in vain, if there is one.
func (t *Tree) Unpublished() (path string, found bool) {
	if d := t.unpublished.Load(); d != nil {
		return d.Path(), true
	}
	return "", false
}
