package dest

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/unfinished"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// This file finds a directory's partial files and notes, and removes each once it is of no more use.

// findUnfinished takes the unfinished names that the open directory has, and that the source has not.
func (d *Dir) findUnfinished(src SourceNames, found []string, isWhole, findExtras bool, c *Contents) {
	orphans := map[string]bool{}
	for _, own := range found {
		orphans[own] = isWhole
	}
	if src != nil {
		if top := d.tree.partialDirTop(); top != "" {
			d.partials.inSource = src.IsSelected(top)
		}
		for name := range src.Selected() {
			d.unfinished.SourceHas(name)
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
			of, verdict := unfinished.ReadNote(d.fd, own, d.fs.Kind)
			switch d.unfinished.Add(own, of); verdict {
			case unfinished.Gone:
				d.removeUnfinished(own)
			case unfinished.Rewritten:
				d.unfinished.NoteRewritten(own)
			}
		default:
			d.unfinished.Add(own, "")
			if orphans[own] && !d.removeUnfinished(own) {
				c.Busy = true
			}
		}
	}
}

// removeUnfinished leaves one that another run is at work on.
func (d *Dir) removeUnfinished(own string) (gone bool) {
	err := d.With(func(dir int) error {
		if fd, _, err := fsx.OpenContent(dir, own, false); err == nil {
			defer fsx.Close(fd)
			if err := unix.Flock(fd, unix.LOCK_SH|unix.LOCK_NB); err == unix.EWOULDBLOCK {
				return err
			}
		}
		return d.change(func() error { return d.tree.disk.Remove(fsx.At(dir, own), false) })
	})
	if gone = err == nil || err == unix.ENOENT; gone {
		d.unfinished.Forget(own)
	}
	return gone
}

// DropPartial removes a name's partial file, if it has one.
func (d *Dir) DropPartial(name string) {
	if d.unfinished.HasPartial(name) {
		d.removeUnfinished(fsx.PartialName(name))
	}
}

// Settle follows a name's being given a whole entry, or none.
func (d *Dir) Settle(name string) {
	d.DropPartial(name)
	d.dropFromPartialDir(name)
	if d.unfinished.HasNote(name) {
		d.removeUnfinished(fsx.TornName(name))
	}
}

// IsTorn reports a file whose update in place has begun and has not ended.
func (d *Dir) IsTorn(name string) bool { return d.unfinished.IsTorn(name) }

// IsTornInSource reports a name that has a note beside it in the source, which was once a destination.
func (d *Dir) IsTornInSource(name string) bool { return d.unfinished.IsTornInSource(name) }

// noteUnfinished comes when nothing more will happen in the directory.
func (d *Dir) noteUnfinished() {
	torn, some := d.unfinished.Left()
	if some {
		d.hasLeftover.Store(true)
	}
	if d.hasPlan && !d.tree.disk.Pretends() {
		for _, name := range torn {
			warning := problem.At(problem.Torn, d.Spell(name))
			if warning.Other = d.Spell(fsx.TornName(name)); d.unfinished.IsRewritten(name) {
				warning.Code = problem.MaybeTorn
			}
			d.tree.log.Warn(warning)
		}
	}
}
