// Package dest is every change that a sync makes: directories, new files,
// metadata, links, removals, backups and the manifest. It decides nothing.
//
// The dry run lives here alone. Each method that would write reports success
// without writing, so its callers take the same path in both kinds of run.
package dest

import (
	"cmp"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/digest"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// Config says how the destination is written.
type Config struct {
	DryRun bool
	// Flush puts each file on the disk before it takes its name, and ReadBack reads it from there.
	Flush, ReadBack bool
	// Lock keeps other runs out. Shared says that others may be writing.
	Lock, Shared bool

	// Lends says that other runs read new files by their names, so no directory is staged.
	Lends bool

	// Resume keeps what has been written of a large file, if the run is interrupted.
	Resume bool
	// WholeFiles offers no old copy as a basis.
	WholeFiles bool
	// Clone lets a file start as a reflink of an earlier copy.
	Clone bool

	Publishing Publishing

	// RootMode is that of a root which has to be made.
	RootMode uint32
	// RootCountsAsOld takes a root that had to be made for one that was there.
	RootCountsAsOld bool
	// RootIsForeign says that the root only receives entries, and keeps its own metadata.
	RootIsForeign bool

	// What is replaced or deleted is kept if there is a place for backups, or
	// else if BackupSuffix is set. The suffix is added to its name.
	BackupSuffix string
	// KeepRecords keeps the manifest's lines for files that this run does not cover.
	KeepRecords bool
	// KeepManifest only reads the earlier one. Another run writes the new one.
	KeepManifest bool
	// Hash is the algorithm of the source's sums.
	Hash digest.Algorithm

	// Protected is paths that are no leftovers, whatever their names.
	Protected []PathSet

	// BatchFiles is the most files that the Writers together hold open for a flush.
	BatchFiles int
}

// Places is where a run writes and links from. The places stay the caller's to close.
type Places struct {
	Root Spelled
	// Backups and ManifestDir have no Place if they are not wanted.
	Backups, ManifestDir Spelled
	ManifestName         string
	Snapshots            []Spelled
	// Partials, if it has a Place, is the one directory for all partial files.
	Partials Spelled
	// Scratch, likewise, is where files are written until they are complete.
	Scratch Spelled
	// FileSources is the directories of the destination that hold a source which is one file.
	FileSources PathSet
	// AboveOutputs is the directories of the destination that the backups or the manifest lie below.
	AboveOutputs PathSet
}

// Spelled is a place, and its path for messages.
type Spelled struct {
	Place *operand.Place
	Path  string
}

// Tree is one destination, shared by the Writers of a run.
type Tree struct {
	cfg    Config
	places Places
	policy *plan.Policy
	log    *event.Log
	umask  uint32 // read only where modes are not kept

	rootFD  int // -1 while the root does not exist
	subdirs fsx.Subdirs
	created bool
	root    *Dir // of the pass under way

	temps       temporaries
	filesystems filesystems
	inodes      sharedInodes
	arrivals    arrivals
	linked      linkedDirs
	snapshots   []*fsx.Subdirs
	backups     *backups      // nil if none are made
	scratch     *scratchDir   // nil if files are written beside their names
	manifest    *manifestFile // nil if none is written
	linksByProc atomic.Bool   // the kernel will not link a descriptor itself
	unpublished atomic.Pointer[Dir]
	incomplete  atomic.Bool  // a directory may not have been flushed
	isFull      atomic.Bool  // which has stopped the run
	writers     atomic.Int64 // that are open
	batched     atomic.Int64 // files that wait for a flush
	misfits     atomic.Int64 // ordinary files that found no room

	mu      sync.Mutex
	outputs []*Dir // held until the backups and the manifest are done
}

// Open opens and locks the destination if it exists. It changes nothing.
func Open(places Places, cfg Config, policy *plan.Policy, log *event.Log) (*Tree, error) {
	t := &Tree{cfg: cfg, places: places, policy: policy, log: log, rootFD: -1}
	t.temps.begin()
	if !policy.Keep.Keeps(meta.Mode) {
		t.umask = fsx.Umask()
	}
	if root := places.Root.Place; root.Exists() {
		if err := t.openRoot(root.Base); err != nil {
			t.Close()
			return nil, err
		}
	}
	if err := cmp.Or(t.checkBackupsCanClone(), t.openScratch()); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Tree) openRoot(dir int) (err error) {
	t.rootFD, err = fsx.Open(dir, ".", unix.O_RDONLY, 0, false)
	if err == unix.EACCES && t.cfg.RootIsForeign { // a drop box, which cannot be listed or locked
		t.rootFD, err = fsx.Open(dir, ".", unix.O_PATH, 0, false)
	}
	if err != nil {
		return problem.Entry("open destination", t.places.Root.Path, err)
	}
	t.subdirs.Root = t.rootFD
	if !t.cfg.Lock || t.cfg.DryRun {
		return nil
	}
	return t.lock()
}

// Begin makes the root if it is missing, which is the run's first change.
func (t *Tree) Begin() (err error) {
	if t.rootFD < 0 && !t.cfg.DryRun {
		dir, made, err := t.makePlace(t.places.Root.Place, t.cfg.RootMode)
		if err != nil {
			return problem.Entry("create", t.places.Root.Path, err)
		}
		defer fsx.Close(dir)
		if err := t.openRoot(dir); err != nil {
			return err
		}
		t.created = made && !t.cfg.RootCountsAsOld
	}
	t.openSnapshots()
	t.openBackups()
	if t.scratch != nil {
		t.temps.sweep(t.scratch.fd)
	}
	return t.openManifest()
}

// makePlace is mkdir -p, with a mode for the last directory alone. It follows no
// symlink, since the names were missing when the place was checked.
func (t *Tree) makePlace(place *operand.Place, mode uint32) (dir int, made bool, err error) {
	dir, err = fsx.Open(place.Base, ".", unix.O_PATH, 0, false)
	for i, name := range place.Missing {
		if err != nil {
			break
		}
		parent, stepMode := dir, uint32(0o777)
		if i == len(place.Missing)-1 {
			stepMode = mode
		}
		err = fsx.At(parent, name).Mkdir(stepMode)
		if made = err == nil; made && t.cfg.Flush {
			err = flushDirectoryAt(parent)
		}
		if err == nil || err == unix.EEXIST {
			dir, err = fsx.Open(parent, name, unix.O_PATH|unix.O_DIRECTORY, 0, false)
		}
		fsx.Close(parent)
	}
	return dir, made, err
}

// IsNew reports a root that this run has made, or in a dry run, would make.
func (t *Tree) IsNew() bool { return t.created || t.rootFD < 0 }

// ShareRoot returns the open root. The lock stays for as long as that is open, even after Close.
func (t *Tree) ShareRoot() (*os.File, error) {
	fd, err := unix.FcntlInt(uintptr(t.rootFD), unix.F_DUPFD_CLOEXEC, 0)
	return os.NewFile(uintptr(fd), t.places.Root.Path), err
}

// Find returns what the destination has at a path.
func (t *Tree) Find(path string) (st meta.Stat, found bool) {
	if t.rootFD < 0 {
		return st, false
	}
	above, name := operand.Split(path)
	dir, err := t.subdirs.Open(above, unix.O_PATH)
	if err != nil {
		return st, false
	}
	defer fsx.Close(dir)
	st, err = fsx.At(dir, name).Describe()
	return st, err == nil
}

// Finish comes when no other Writer is at work.
func (w *Writer) Finish() {
	t := w.tree
	t.checkStillThere()
	w.commitManifest()
	for _, d := range t.outputs {
		w.Release(d)
	}
	t.FlushAll()
	t.reportArrivals()
	t.log.Count(func(s *event.Summary) {
		s.Durable = t.cfg.Flush && !t.cfg.DryRun && !t.log.Stopped() && !t.incomplete.Load() && t.unpublished.Load() == nil
		if t.policy.Explain {
			s.Free, _, s.KnowsFree = fsx.Space(t.places.Root.Place.Base)
		}
	})
}

// checkStillThere catches a destination that was renamed or unmounted under
// the run, which has gone on writing to it through its descriptors.
func (t *Tree) checkStillThere() {
	if t.cfg.DryRun {
		return
	}
	held, heldErr := fsx.FD(t.rootFD).Describe()
	named, err := fsx.Path(t.places.Root.Path).Describe()
	if err == unix.ENOENT { // the spelling may pass through a directory that was never made
		named, err = fsx.Path(t.places.Root.Place.Real).Describe()
	}
	if err == unix.ENOENT || err == nil && heldErr == nil && held.ID != named.ID {
		t.log.Stop(problem.At(problem.DestMoved, t.places.Root.Path))
	}
}

// Close frees the tree and its lock.
func (t *Tree) Close() {
	t.manifest.close()
	t.backups.close()
	t.scratch.close()
	t.filesystems.close()
	t.subdirs.Close()
	for _, snapshot := range t.snapshots {
		snapshot.Close()
	}
	if t.rootFD >= 0 {
		fsx.Close(t.rootFD)
	}
}
