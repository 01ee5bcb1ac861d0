package mirror

import (
	"ringsync/internal/fsx"
	"ringsync/internal/text"
	"ringsync/walk"
)

// isSpared reports whether the rules keep an extra entry of the open directory d.
func (w *worker) isSpared(d *directory, path string, entry fsx.Dirent) bool {
	if w.opts.Delete.Spare == nil {
		return false
	}
	rules := w.spareRules(d)
	return rules == nil || rules.Excludes(fsx.Join(path, entry.Name), entry.IsDir(d.fd, false))
}

// spareRules returns the rules in force in d, which may have files of its own.
// They are nil if those cannot be read, and then nothing may go.
func (w *worker) spareRules(d *directory) walk.Filter {
	d.readRules.Do(func() {
		outer := w.opts.Delete.Spare
		if d.parent != nil {
			outer = w.spareRules(d.parent)
		}
		if outer == nil {
			return
		}
		err := d.with(func(fd int) (err error) { d.rules, err = outer.In(fd, d.path()); return err })
		if err != nil {
			d.rules = nil
			w.destFailed("read the rules in", d, "", err)
		}
	})
	return d.rules
}

// isProtected reports what is never deleted, whatever the rules say.
func (w *worker) isProtected(d *directory, at fsx.Ref) bool {
	if w.protected.hasEntry(d, at.Name) || fsx.IsLostAndFound(at.FD, at.Name) {
		return true
	}
	mounted, err := at.IsMountPoint()
	if err != nil {
		w.destFailed("delete", d, at.Name, err)
	} else if mounted {
		w.warn(text.Quote(w.pair.Dst(d.pathOf(at.Name))) + " is a mount point, so it is not deleted")
	}
	return mounted || err != nil
}

// mayDelete is asked once the source has been listed.
func (r *run) mayDelete() bool {
	if d := r.opts.Delete; d.NotAfterErrors && (d.AfterError || r.sourceUnread.Load()) {
		r.warn("IO error encountered -- skipping file deletion")
		return false
	}
	return r.deletionIsSafe()
}
