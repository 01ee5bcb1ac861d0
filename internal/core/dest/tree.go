// Package dest is every change that a sync makes: directories, new files,
// metadata, links, removals, backups and the manifest. It decides nothing.
//
// This package holds the tree, its directories and the way of a file to its name. Each
// other job has a package below it, which imports only those listed before it:
//
//	metadata    sets owners, modes, attributes and times
//	disk        the operations that change anything: real, or a dry run
//	volume      what each filesystem can do
//	flush       puts what is written on the device, before it gets its name
//	stage       temporary names, and files that have no name yet
//	unfinished  partial files, and the notes of torn ones
//	backup      keeps what is replaced or deleted
//	records     the manifest
//
// Open chooses the disk, so callers take the same path in both kinds of run.
package dest

import (
	"cmp"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/backup"
	"ringsync/internal/core/dest/disk"
	"ringsync/internal/core/dest/flush"
	"ringsync/internal/core/dest/records"
	"ringsync/internal/core/dest/stage"
	"ringsync/internal/core/dest/volume"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// Tree is one destination, for all the Writers of a run.
type Tree struct {
	cfg    Config
	places Places
	policy *plan.Policy
	log    *event.Log
	umask  uint32 // read only where modes are not kept
	// peekUmask is for the runs that find out later that they need it.
	peekUmask func() uint32

	rootFD  int // -1 while the root does not exist
	subdirs fsx.Subdirs
	created bool
	root    *Dir // of the pass under way

	disk              disk.Disk
	stager            *stage.Stager
	flusher           flush.Flusher
	committer         *flush.Committer
	idle              idleWriters
	unflushed         unflushed
	lastChange        time.Time
	referencesFlushed func() error
	volumes           volume.Set
	backups           *backup.Store     // nil if none are made
	manifest          *records.Manifest // nil if none is written
	scratch           *scratchDir       // nil if files are written beside their names
	references        []*fsx.Subdirs
	stagesDirs        bool

	inodes      inodeNotes
	arrivals    arrivals
	linked      sync.Map    // the real paths that symlinks have been followed to
	hasLinked   atomic.Bool // which spares other runs the spelling of a path
	unpublished atomic.Pointer[Dir]
	incomplete  atomic.Bool  // a directory may not have been flushed
	isFull      atomic.Bool  // which has stopped the run
	misfits     atomic.Int64 // ordinary files that found no room

	mu      sync.Mutex
	outputs []*Dir // held until the backups and the manifest are done
}

// Open opens and locks the destination if it exists. It changes nothing.
func Open(places Places, cfg Config, policy *plan.Policy, log *event.Log) (*Tree, error) {
	on := disk.Real(policy)
	stagesDirs := !cfg.Concurrent && !cfg.Lends
	if cfg.DryRun { // which has nothing to lock, flush, stage or delay
		on, stagesDirs, places.Scratch = disk.Dry(), false, Spelled{}
		cfg.Lock, cfg.NoFlush, cfg.FlushKept, cfg.Delay = false, true, false, false
	}
	t := &Tree{
		cfg: cfg, places: places, policy: policy, log: log, rootFD: -1, disk: on, stager: stage.New(on, cfg.Clone), stagesDirs: stagesDirs,
		inodes:  inodeNotes{claimed: map[meta.ID]uint64{}, links: map[meta.ID]uint32{}},
		flusher: flush.Flusher{On: !cfg.NoFlush, Everything: cfg.FlushKept, Log: log, Root: places.Root.Path, Helpers: cfg.Helpers},
	}
	t.committer, t.unflushed.entries = flush.NewCommitter(&t.flusher, cfg.MostWaiting), map[Entry]bool{}
	t.volumes.OpenUnnamed = func(dir int) (int, error) {
		return on.OpenToWrite(fsx.At(dir, "."), unix.O_TMPFILE|unix.O_WRONLY, 0o600)
	}
	if t.peekUmask = sync.OnceValue(fsx.PeekUmask); !policy.Keep.Keeps(meta.Mode) {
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
	if err == unix.EACCES && t.cfg.Root.IsForeign { // a drop box, which cannot be listed or locked
		t.rootFD, err = fsx.Open(dir, ".", unix.O_PATH, 0, false)
	}
	if err != nil {
		return problem.Entry("open destination", t.places.Root.Path, err)
	}
	t.subdirs.Root = t.rootFD
	if !t.cfg.Lock {
		return nil
	}
	return t.lock()
}

// Begin makes the root if it is missing, which is the run's first change.
func (t *Tree) Begin() error {
	if t.rootFD < 0 {
		if err := disk.UnlessDry(t.makeRoot()); err != nil {
			return err
		}
	}
	t.openReferences()
	t.openBackups()
	if t.scratch != nil {
		t.stager.Sweep(t.scratch.fd)
	}
	return t.openManifest()
}

func (t *Tree) makeRoot() error {
	dir, made, err := t.stager.MakePlace(t.places.Root.Place, t.cfg.RootMode, &t.flusher)
	if err != nil {
		return problem.Entry("create", t.places.Root.Path, err)
	}
	defer fsx.Close(dir)
	t.created = made && !t.cfg.Root.CountsAsOld
	return t.openRoot(dir)
}

// IsNew reports a root that this run has made, or in a dry run, would make.
func (t *Tree) IsNew() bool { return t.created || t.rootFD < 0 }

// DuplicateRoot returns the open root. The lock stays for as long as that is open, even after Close.
func (t *Tree) DuplicateRoot() (*os.File, error) {
	fd, err := unix.FcntlInt(uintptr(t.rootFD), unix.F_DUPFD_CLOEXEC, 0)
	return os.NewFile(uintptr(fd), t.places.Root.Path), err
}

// Find returns what the destination has at a path.
func (t *Tree) Find(path string) (st meta.Stat, found bool) {
	err := t.With(path, func(at fsx.Ref) (err error) { st, err = at.Describe(); return err })
	return st, err == nil
}

// With runs use while the entry at a path can be reached. Other packages may only read through it.
func (t *Tree) With(path string, use func(fsx.Ref) error) error {
	if t.rootFD < 0 {
		return unix.ENOENT
	}
	above, name := operand.Split(path)
	dir, err := t.subdirs.Open(above, unix.O_PATH)
	if err != nil {
		return err
	}
	defer fsx.Close(dir)
	return use(fsx.At(dir, name))
}

// Finish comes when no other Writer is at work.
func (w *Writer) Finish() {
	t := w.tree
	t.checkStillThere()
	if t.manifest != nil { // which must not vouch for what could still be lost
		t.FlushAll()
	}
	t.manifest.Commit(&w.hasher, t)
	for _, d := range t.outputs {
		d.Release()
	}
	t.FlushAll()
	t.reportArrivals()
	t.log.Count(func(s *event.Summary) {
		s.Durable = t.flusher.On && !t.log.Stopped() && !t.incomplete.Load() && t.unpublished.Load() == nil
		if t.policy.Explain {
			s.Free, _, s.KnowsFree = fsx.Space(t.places.Root.Place.Base)
		}
	})
}

// checkStillThere catches a destination that was renamed or unmounted under
// the run, which has gone on writing to it through its descriptors.
func (t *Tree) checkStillThere() {
	if t.rootFD < 0 {
		return
	}
	held, heldErr := fsx.FD(t.rootFD).Describe()
	named, err := fsx.Path(t.places.Root.Path).Describe()
	if err == unix.ENOENT { // the spelling may pass through a directory that was never made
		named, err = fsx.Path(t.places.Root.Place.Real).Describe()
	}
	if err == unix.ENOENT || err == nil && heldErr == nil && held.ID != named.ID {
		t.log.Stop(problem.At(problem.DestDisplaced, t.places.Root.Path))
	}
}

// Close frees the tree and its lock.
func (t *Tree) Close() {
	for _, w := range t.idle.list {
		w.Close()
	}
	t.manifest.Close()
	t.backups.Close()
	t.scratch.close()
	t.volumes.Close()
	t.subdirs.Close()
	for _, reference := range t.references {
		reference.Close()
	}
	if t.rootFD >= 0 {
		fsx.Close(t.rootFD)
	}
}
