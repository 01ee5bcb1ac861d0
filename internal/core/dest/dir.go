package dest

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/unfinished"
	"ringsync/internal/core/dest/volume"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/trail"
	"ringsync/internal/sys/fsx"
)

// State says where a directory came from.
type State int

// The states.
const (
	Existing    State = iota
	Created           // by this run, so it is known to have been empty
	WouldCreate       // it is not there
)

// Dir is a directory of the destination.
//
// It has two counts. Users keep its descriptor open; with none it is closed,
// and opened again by path when needed, so depth costs no descriptors. Holds
// keep back its metadata, until nothing more will happen at or below it.
type Dir struct {
	tree   *Tree
	parent *Dir
	name   string
	trail  *trail.Path // made for arrivals, under their lock
	depth  int
	state  State
	fs     *volume.Volume

	found    plan.Inode // before this run opened it up
	newMode  uint32
	want     meta.Meta
	hasPlan  bool // so this is the pass that copies
	repair   bool // want was found to differ, and not only disturbed by the run
	foreign  bool // its metadata is not ours to set
	inherits bool // it has a default ACL, which new entries pick up
	mayFold  bool // two names may mean one entry

	ofModeless bool        // its source's filesystem stores no modes
	isCovered  atomic.Bool // the manifest's mode takes account of it

	setAside string // its temporary name, once another entry has taken its own
	linkedTo string // the real path, if its name is a symlink

	wasStaged   bool
	stagedAbove *Dir   // the nearest that was
	unpublished string // the temporary name that it is left with, after a failure

	hasLeftover atomic.Bool // so it must not get the mtime that tells the next run to skip its listing
	holds       atomic.Int64
	unfinished  unfinished.Ledger
	partials    partialDir
	appendOnly  appendOnlyFlag

	mu      sync.Mutex
	fd      int
	users   int
	mode    uint32 // as it is now
	staged  *stagedDir
	touched bool // its metadata must be set at the end
	changed bool // the run has set out to change its entries
}

// State says where the directory came from.
func (d *Dir) State() State { return d.state }

// Found returns the directory's metadata as it was found or made.
func (d *Dir) Found() *plan.Inode { return &d.found }

// NewMode returns the permission bits that new entries get by default.
func (d *Dir) NewMode() uint32 { return d.newMode }

// Path is relative to the root, which is ".".
func (d *Dir) Path() string { return d.path(false) }

// realPath is Path, by a way that has no symlink.
func (d *Dir) realPath() string { return d.path(true) }

func (d *Dir) path(resolved bool) string {
	var names []string
	for ; d.parent != nil; d = d.parent {
		if resolved && d.linkedTo != "" {
			if d.linkedTo != "." {
				names = append(names, d.linkedTo)
			}
			break
		}
		if resolved {
			names = append(names, d.nameOnDisk())
		} else {
			names = append(names, d.name)
		}
	}
	slices.Reverse(names)
	return cmp.Or(strings.Join(names, "/"), ".")
}

func (d *Dir) nameOnDisk() string { return cmp.Or(d.setAside, d.name) }

// PathOf returns the path of an entry, or with no name, of the directory.
func (d *Dir) PathOf(name string) string {
	if name == "" {
		return d.Path()
	}
	return fsx.Join(d.Path(), name)
}

// Spell is PathOf as the user would write it.
func (d *Dir) Spell(name string) string { return fsx.Under(d.tree.places.Root.Path, d.PathOf(name)) }

// open returns the descriptor, which is good until the matching EndUse.
func (d *Dir) open() (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.state == WouldCreate:
		d.fd = -1
	case d.users == 0:
		fd, err := d.openBelow()
		if err != nil {
			return -1, err
		}
		d.fd = fd
	}
	d.users++
	return d.fd, nil
}

// openBelow looks the directory up from its parent if that is open. Otherwise it
// starts below every temporary name: a staged directory is open until it has its real one.
func (d *Dir) openBelow() (int, error) {
	if d.linkedTo == "" && d.parent.borrow() {
		defer d.parent.EndUse()
		return fsx.Open(d.parent.fd, d.nameOnDisk(), unix.O_RDONLY|unix.O_DIRECTORY, 0, false)
	}
	for above := d.stagedAbove; above != nil; above = above.stagedAbove {
		if above.borrow() {
			defer above.EndUse()
			return fsx.OpenLong(above.fd, d.Path()[len(above.Path())+1:], unix.O_RDONLY, false)
		}
	}
	return d.tree.subdirs.Open(d.realPath(), unix.O_RDONLY)
}

// borrow is open for a directory that is open already. It reports false for any other.
func (d *Dir) borrow() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.users == 0 {
		return false
	}
	d.users++
	return true
}

// EndUse ends one use of the descriptor.
func (d *Dir) EndUse() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.users--
	if d.users == 0 && d.state != WouldCreate {
		fsx.Close(d.fd)
	}
}

// With runs use while the directory is open. Other packages may only read through it.
func (d *Dir) With(use func(fd int) error) error {
	fd, err := d.open()
	if err != nil {
		return err
	}
	defer d.EndUse()
	return use(fd)
}

// touch comes before any change to the entries of the open directory. It
// makes a read-only one writable, until its metadata is set at the end.
func (d *Dir) touch() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.touched, d.changed = true, true
	d.noteUnflushed("")
	if d.mode&0o700 != 0o700 && !d.foreign {
		d.mode |= 0o700
		_ = d.tree.disk.SetMode(fsx.FD(d.fd), d.mode) // if it was needed, the change itself fails
	}
}

// change makes one change to the entries of the open directory. Another run
// in a read-only one may finish, and close it again, at any moment.
func (d *Dir) change(do func() error) error {
	const mostTries = 16
	d.touch()
	err := do()
	for tries := 1; errors.Is(err, unix.EACCES) && tries < mostTries && d.want.Mode&0o300 != 0o300 && !d.foreign; tries++ {
		if d.tree.disk.SetMode(fsx.FD(d.fd), d.want.Mode|0o700) != nil {
			break
		}
		err = do()
	}
	return err
}

// Hold keeps the directory from being completed until Release.
func (d *Dir) Hold() { d.holds.Add(1) }

// Release drops a hold, and completes each directory that has none left.
// Children come first, because every change to an entry moves the mtime of
// its directory, and the final mode may forbid the change.
func (d *Dir) Release() {
	for ; d != nil && d.holds.Add(-1) == 0; d = d.parent {
		if d.unpublished != "" {
			d.discardUnpublished()
		} else if err := d.complete(); err != nil {
			d.tree.incomplete.Store(true)
			d.Fail("finish", "", err)
		}
	}
}

func (d *Dir) complete() error {
	d.noteUnfinished()
	if d.state != WouldCreate && d.touched && !d.foreign {
		d.noteUnflushed("")
		if err := d.With(d.applyOwn); err != nil {
			return err
		}
	}
	return d.flushIfNoted()
}

func (d *Dir) applyOwn(fd int) error {
	t, ref, want := d.tree, fsx.FD(fd), d.want
	have, err := t.inspect(ref)
	if err != nil {
		return err
	}
	keepsOlder := t.policy.Keep.OlderDirTimes && d.state == Existing && !d.changed && have.Stat.Mtime.Compare(want.Mtime) < 0
	if keepsOlder || t.policy.Compare.WithinWindow(want.Mtime, &have.Stat) || d.hasLeftover.Load() {
		want.Ignored |= meta.Mtime
	}
	lost, err := t.disk.SetMetadata(ref, want, have.Meta(), d.fs.KeepsStat())
	if d.state == Existing && !d.repair && !t.policy.IsRsync() {
		t.log.LoseAgain(lost, d, "")
	} else {
		d.reportLoss(lost, "")
	}
	return err
}
