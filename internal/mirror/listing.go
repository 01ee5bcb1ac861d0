package mirror

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/walk"
)

// examineEntries looks at what the directory holds already: temporary files
// left behind, names that the destination folds together, and entries to delete.
//
// A directory that has its source's mtime was completed, and has had no
// temporary made in it since.
func (w *worker) examineEntries(src *walk.Dir, d *directory, completed bool) error {
	deleting := w.findsExtras && src.Coverage == walk.Whole && !d.spared
	if deleting && w.opts.Delete.When != After && w.opts.Delete.Spare != nil && !d.absent {
		w.spareRules(d) // now, before the run replaces the files that hold them
	}
	var present map[string]bool
	if d.mayFold {
		present = map[string]bool{}
	}
	var leftovers, unmatched []string
	if !d.fresh && !d.absent && (deleting || d.mayFold || !completed || d.foreign) {
		err := w.list(d.fd, func(entry fsx.Dirent) {
			if present != nil {
				present[entry.Name] = true
			}
			_, isTemp := parseTempName(entry.Name)
			switch {
			case !isTemp && !deleting, w.sourceHas(src, entry.Name):
			case isTemp:
				leftovers = append(leftovers, entry.Name)
			case w.opts.Delete.When == After || !w.isSpared(d, src.Path, entry):
				unmatched = append(unmatched, entry.Name)
			}
		})
		if err != nil && (!d.foreign || err != unix.EACCES) {
			return err
		}
	}
	for _, name := range leftovers {
		if at := fsx.At(d.fd, name); !w.removeLeftover(d, at) && deleting && w.isLookalike(at) {
			unmatched = append(unmatched, name)
		}
	}
	if d.mayFold && !w.pair.IsFile() {
		unmatched = w.matchFoldedNames(src, d, present, unmatched)
	}
	w.postponeDeletion(d, unmatched)
	return nil
}

// sourceHas also counts a temporary name that the source has but does not select.
func (w *worker) sourceHas(src *walk.Dir, name string) bool {
	if src.Has(name) {
		return true
	}
	if _, isTemp := parseTempName(name); !isTemp {
		return false
	}
	_, err := fsx.At(src.FD, name).Stat()
	return err != unix.ENOENT && !sameFile(fsx.ProcPath(src.FD), w.pair.DstDir)
}

// list reads a directory through a descriptor of its own, since the position
// in a shared one belongs to nobody.
func (w *worker) list(dir int, visit func(fsx.Dirent)) error {
	fd, err := fsx.OpenListing(dir, ".", false)
	if err != nil {
		return err
	}
	defer fsx.Close(fd)
	if w.dirBuffer == nil {
		w.dirBuffer = make([]byte, fsx.DirBufferSize)
	}
	return fsx.ReadDir(fd, w.dirBuffer, visit)
}
