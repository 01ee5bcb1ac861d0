package mirror

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/progress"
)

var errKept = errors.New("a directory is in the way, and holds entries that may not be deleted")

// extras is the entries of one directory that the source lacks.
type extras struct {
	dir   *directory
	names string // joined by slashes, which is compact and cannot be part of a name
}

// postponeDeletion notes entries to delete once the walk has ended.
func (w *worker) postponeDeletion(d *directory, names []string) {
	const perItem = 1024 // so that workers can share a large directory
	w.postponed.mu.Lock()
	defer w.postponed.mu.Unlock()
	for some := range slices.Chunk(names, perItem) {
		d.hold()
		w.postponed.extras = append(w.postponed.extras, extras{d, strings.Join(some, "/")})
	}
}

func (p *postponed) takeExtras() (next extras, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.extras) == 0 {
		return next, false
	}
	next, p.extras[0], p.extras = p.extras[0], extras{}, p.extras[1:]
	return next, true
}

func (r *run) deletePostponed(b budget) {
	r.postponed.cancelled = len(r.postponed.extras) > 0 && !r.mayDelete()
	r.inParallel(b, (*worker).deleteExtras)
}

// deleteExtras is a worker's part in deletion.
func (w *worker) deleteExtras() {
	defer w.opts.Meter.Enter(progress.Deleting)()
	for doomed, ok := w.postponed.takeExtras(); ok; doomed, ok = w.postponed.takeExtras() {
		if !w.postponed.cancelled {
			w.removeAll(doomed.dir, strings.Split(doomed.names, "/"))
		}
		w.release(doomed.dir)
	}
}

// removeAll deletes entries of d with all below them, and reports whether
// every one is gone. d is closed while it descends, so depth costs no descriptors.
func (w *worker) removeAll(d *directory, names []string) bool {
	gone := 0
	var subdirs []string
	late := w.opts.Delete.When == After
	err := d.with(func(fd int) error {
		for _, name := range names {
			at := fsx.At(fd, name)
			st, err := at.Stat()
			switch {
			case w.stopped():
				return nil
			case err == unix.ENOENT:
				gone++
			case err != nil:
				w.destFailed("delete", d, name, err)
			case late && w.isSpared(d, d.path(), fsx.Dirent{Name: name}), w.isProtected(d, at), w.mayBeOnlyCopy(&st):
			case fsx.IsDir(&st):
				subdirs = append(subdirs, name)
			case w.countDeletion(d, name, fsx.Type(&st), func() error { return w.discardEntry(d, at, &st) }):
				if w.opts.DryRun || !w.staysAsBackup(name) {
					gone++
				}
			}
		}
		return nil
	})
	if err != nil {
		w.destFailed("open", d, "", err)
	}
	for _, name := range subdirs {
		sub := &directory{parent: d, name: name}
		if !w.empty(sub) {
			if w.report.Explain && !w.stopped() {
				w.act(Action{Verb: NotEmpty}, sub, "")
			}
		} else if w.countDeletion(sub, "", unix.S_IFDIR, func() error { return w.removeEmpty(sub) }) {
			gone++
		}
	}
	return gone == len(names)
}

// countDeletion makes one deletion within --max-delete. Even where that was
// checked before the run, a source that is being emptied could outrun it.
func (w *worker) countDeletion(d *directory, name string, kind uint32, remove func() error) bool {
	limits, allowed := w.opts.Delete, false
	w.count(func(s *Summary) {
		if allowed = !limits.Limited || s.Deleted < limits.Max; allowed {
			s.Deleted++
		} else {
			s.OverMax++
		}
	})
	if !allowed {
		if !limits.UpToMax {
			w.stop(fmt.Errorf("stopped at --max-delete %d: the trees changed after the deletions were counted", limits.Max))
		}
		return false
	}
	if err := remove(); err != nil {
		w.count(func(s *Summary) { s.Deleted-- })
		w.destFailed("delete", d, name, err)
		return false
	}
	w.act(Action{Verb: Delete, Type: kind}, d, name)
	return true
}

// empty deletes what a doomed directory holds, and reports whether that was
// all of it. One that stays gets its mode back.
func (w *worker) empty(d *directory) bool {
	if w.stopped() {
		return false
	}
	have, err := w.adopt(d)
	if err != nil {
		w.destFailed("open", d, "", err)
		return false
	}
	path, allGone := d.path(), !d.spared
	var names, leftovers []string
	err = w.list(d.fd, func(entry fsx.Dirent) {
		if _, isTemp := parseTempName(entry.Name); d.spared || w.isSpared(d, path, entry) {
			allGone = false
		} else if isTemp {
			leftovers = append(leftovers, entry.Name)
		} else {
			names = append(names, entry.Name)
		}
	})
	for _, name := range leftovers {
		switch at := fsx.At(d.fd, name); {
		case w.removeLeftover(d, at):
		case w.isLookalike(at):
			names = append(names, name)
		default:
			allGone = false
		}
	}
	d.close()
	if err != nil {
		w.destFailed("list", d, "", err)
	}
	// A directory above the backups or the manifest stays even while it is empty.
	if err == nil && w.removeAll(d, names) && allGone && !w.written.hasEntry(d, "") {
		return true
	}
	if d.mode != have.Mode {
		_ = d.with(func(fd int) error { return fsx.FD(fd).Chmod(have.Mode & 0o7777) })
	}
	return false
}

func (w *worker) removeEmpty(d *directory) error {
	if w.opts.DryRun {
		return nil
	}
	if err := w.backUpDirectory(d); err != nil {
		return err
	}
	return d.parent.with(func(fd int) error {
		d.parent.touch()
		return fsx.At(fd, d.name).Unlink(true)
	})
}

// discardEntry removes anything but a directory, after backing it up.
func (w *worker) discardEntry(d *directory, at fsx.Ref, st *unix.Stat_t) error {
	if w.protected.hasEntry(d, at.Name) {
		return errKept
	}
	w.noteShared(st, 1)
	if w.opts.DryRun {
		return w.backUp(d, at, st, true)
	}
	d.touch()
	if err := w.backUp(d, at, st, true); err != nil {
		return err
	}
	if err := at.Unlink(false); err != unix.ENOENT { // the backup may have moved it
		return err
	}
	return nil
}

// removeObstacle removes a directory whose name the source now uses for
// something else. Without --delete it was found empty.
func (w *worker) removeObstacle(parent *directory, at fsx.Ref) error {
	d := &directory{parent: parent, name: at.Name}
	if w.isProtected(parent, at) || w.opts.Delete != nil && !w.empty(d) {
		return errKept
	}
	return w.removeEmpty(d)
}
