package mirror

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/meta"
	"ringsync/walk"
)

// directory is a directory of the destination.
//
// It has two counts. users keep its descriptor open; with none it is closed,
// and opened again by path when needed, so depth costs no descriptors. holds
// keep back its metadata, until nothing more will happen at or below it.
type directory struct {
	parent       *directory
	name         string
	fs           *filesystem
	want         meta.Meta
	sourceDevice uint64
	newMode      uint32 // the permission bits that new entries get by default
	sealed       uint32 // its mode before that was changed so that it could be opened, or 0

	fresh    bool // made by this run, so known to have been empty
	absent   bool // a dry run would have made it
	foreign  bool // it only receives entries, and its metadata is not ours
	inherits bool // it has a default ACL, which new entries pick up
	mayFold  bool // two names may mean one entry
	spared   bool // nothing in it is deleted: it is protected, or on a mount that -x keeps out of
	flushed  bool // ahead of deletion

	clashes map[string]bool // source names that would land on another's entry

	readRules sync.Once
	rules     walk.Filter

	holds atomic.Int64

	mu      sync.Mutex
	fd      int
	users   int
	mode    uint32
	touched bool // its metadata must be set at the end
}

func (d *directory) path() string {
	var names []string
	for ; d.parent != nil; d = d.parent {
		names = append(names, d.name)
	}
	slices.Reverse(names)
	return cmp.Or(strings.Join(names, "/"), ".")
}

// pathOf returns the path of an entry, or with no name, of the directory.
func (d *directory) pathOf(name string) string {
	if name == "" {
		return d.path()
	}
	return fsx.Join(d.path(), name)
}

// open returns the descriptor, which is good until the matching close.
func (d *directory) open() (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.absent:
		d.fd = -1
	case d.users == 0:
		root := d
		for root.parent != nil {
			root = root.parent
		}
		fd, err := fsx.OpenDir(root.fd, d.path(), unix.O_RDONLY, false)
		if err != nil {
			return -1, err
		}
		d.fd = fd
	}
	d.users++
	return d.fd, nil
}

func (d *directory) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.users--; d.users == 0 && !d.absent {
		fsx.Close(d.fd)
	}
}

// with runs use while the directory is open.
func (d *directory) with(use func(fd int) error) error {
	fd, err := d.open()
	if err != nil {
		return err
	}
	defer d.close()
	return use(fd)
}

// touch comes before any change to the entries of the open directory. It
// makes a read-only one writable, until its metadata is set at the end.
func (d *directory) touch() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.touched = true
	if d.mode&0o700 != 0o700 && !d.foreign {
		d.mode |= 0o700
		_ = fsx.FD(d.fd).Chmod(d.mode & 0o7777) // if it was needed, the change itself fails
	}
}

// change makes one change to the entries of the open directory. Another run
// that shares a read-only one may finish, and close it again, at any moment.
func (d *directory) change(do func() error) error {
	const mostTries = 16
	d.touch()
	err := do()
	for tries := 1; errors.Is(err, unix.EACCES) && tries < mostTries && d.want.Mode&0o300 != 0o300 && !d.foreign; tries++ {
		if fsx.FD(d.fd).Chmod(d.want.Mode&0o7777|0o700) != nil {
			break
		}
		err = do()
	}
	return err
}

func (d *directory) hold() { d.holds.Add(1) }

// release drops a hold, and completes each directory that has none left.
// Children come first, because every change to an entry moves the mtime of
// its directory, and the final mode may forbid the change.
func (w *worker) release(d *directory) {
	for ; d != nil && d.holds.Add(-1) == 0; d = d.parent {
		mustFlush := w.opts.Fsync && d.fs.kind.IsFUSE()
		if w.opts.DryRun || !d.touched && !mustFlush {
			continue
		}
		err := d.with(func(fd int) error {
			if d.touched && !d.foreign {
				if err := w.applyMetadata(fsx.FD(fd), d.want, d, "", true); err != nil {
					return err
				}
			}
			if mustFlush {
				return flushDirectory(fd)
			}
			return nil
		})
		if err != nil {
			w.destFailed("finish", d, "", err)
		}
	}
}

// postponed holds directories that will change again after the walk.
type postponed struct {
	mu        sync.Mutex
	written   []*directory
	extras    []extras
	cancelled bool // the extras stay after all
}

func (w *worker) releasePostponed() {
	for _, d := range w.postponed.written {
		w.release(d)
	}
}
