package dest

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// An interrupted run can leave two things beside a file, for the next run: a partial
// file (partial.go), and a note that the file itself is torn (in_place.go). This
// file keeps track of them, and removes each once it is of no more use.

// unfinished is what a directory holds of those. Dir.mu guards it.
type unfinished struct {
	// names maps each to the name of its file, or to nothing if that is not known.
	names map[string]string
	// inSource is such names that the source has itself. They are entries like any other.
	inSource []string

	// These are about its directory for partial files, and need no lock.
	partialDirInSource bool
	lookForPartialDir  sync.Once
	hasPartialDir      bool
}

func (d *Dir) hasUnfinished(nameFor func(string) string, name string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.unfinished.names) == 0 {
		return false
	}
	_, has := d.unfinished.names[nameFor(name)]
	return has
}

func (d *Dir) addUnfinished(own, of string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.unfinished.names == nil {
		d.unfinished.names = map[string]string{}
	}
	d.unfinished.names[own] = of
}

func (d *Dir) forgetUnfinished(own string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.unfinished.names, own)
}

// mayLeave reports whether an unfinished name of ours would be free of the source's.
func (d *Dir) mayLeave(own string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return !slices.Contains(d.unfinished.inSource, own)
}

// findUnfinished takes the unfinished names that the open directory has, and that the source has not.
func (w *Writer) findUnfinished(d *Dir, src SourceNames, found []string, isWhole, findExtras bool, c *Contents) {
	orphans := map[string]bool{}
	for _, own := range found {
		orphans[own] = isWhole
	}
	if src != nil {
		if top := d.tree.partialDirTop(); top != "" {
			d.unfinished.partialDirInSource = src.IsSelected(top)
		}
		for name := range src.Selected() {
			if fsx.IsUnfinishedName(name) {
				d.unfinished.inSource = append(d.unfinished.inSource, name)
			}
			if len(found) > 0 {
				delete(orphans, fsx.PartialName(name))
			}
		}
	}
	for _, own := range found {
		switch st, err := fsx.At(d.fd, own).Stat(); {
		case err != nil:
		case !fsx.IsRegular(&st) || d.tree.protectsAtOrBelow(d, own):
			if findExtras {
				c.Extras = append(c.Extras, own)
			}
		case fsx.IsTornName(own):
			w.findTorn(d, own)
		default:
			d.addUnfinished(own, "")
			if orphans[own] && !w.removeUnfinished(d, own) {
				c.Busy = true
			}
		}
	}
}

// removeUnfinished leaves one that another run is at work on.
func (w *Writer) removeUnfinished(d *Dir, own string) (gone bool) {
	err := d.With(func(dir int) error {
		if fd, _, err := fsx.OpenContent(dir, own, false); err == nil {
			defer fsx.Close(fd)
			if err := unix.Flock(fd, unix.LOCK_SH|unix.LOCK_NB); err == unix.EWOULDBLOCK {
				return err
			}
		}
		if w.tree.cfg.DryRun {
			return nil
		}
		return d.change(func() error { return fsx.At(dir, own).Unlink(false) })
	})
	if gone = err == nil || err == unix.ENOENT; gone {
		d.forgetUnfinished(own)
	}
	return gone
}

// DropPartial removes a name's partial file, if it has one.
func (w *Writer) DropPartial(d *Dir, name string) {
	if d.hasUnfinished(fsx.PartialName, name) {
		w.removeUnfinished(d, fsx.PartialName(name))
	}
}

// Settle follows a name's being given a whole entry, or none.
func (w *Writer) Settle(d *Dir, name string) {
	w.DropPartial(d, name)
	d.dropFromPartialDir(name)
	if d.IsTorn(name) {
		w.removeUnfinished(d, fsx.TornName(name))
	}
}

// IsTorn reports a file whose update in place has begun and has not ended.
func (d *Dir) IsTorn(name string) bool { return d.hasUnfinished(fsx.TornName, name) }

// IsTornInSource reports a name that has a note beside it in the source, which was once a destination.
func (d *Dir) IsTornInSource(name string) bool {
	return len(d.unfinished.inSource) > 0 && !d.mayLeave(fsx.TornName(name))
}

// noteUnfinished comes when nothing more will happen in the directory.
func (d *Dir) noteUnfinished() {
	if len(d.unfinished.names) == 0 {
		return
	}
	d.hasLeftover.Store(true)
	for _, own := range slices.Sorted(maps.Keys(d.unfinished.names)) {
		if name := d.unfinished.names[own]; fsx.IsTornName(own) && !d.tree.cfg.DryRun && d.hasPlan {
			d.tree.log.Warn(problem.At(problem.Torn, d.Spell(cmp.Or(name, own))))
		}
	}
}
