package dest

import (
	"iter"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// SourceNames is the names in the source of a directory.
type SourceNames interface {
	Selected() iter.Seq[string]
	IsSelected(name string) bool
	LeftOut(like []string) iter.Seq[string]
	IsLeftOut(name string) bool
}

// Contents is how the entries that a directory holds already relate to its source's.
type Contents struct {
	// Extras is the entries that the source lacks, if they were asked for.
	Extras []string
	// Busy says that another run has a temporary entry there.
	Busy bool
	// Clashes is the source names that would land on another's entry.
	Clashes map[string]bool
	// Respelled maps a source name to the other spelling that its entry has.
	Respelled map[string]string
}

// Examine lists the open directory, and removes what killed runs have left in
// it. src is nil for a directory that the source lacks. isWhole says that the source
// has no entries but those that are selected or excluded.
func (w *Writer) Examine(d *Dir, src SourceNames, isWhole, findExtras bool) (contents Contents, err error) {
	var present map[string]bool
	if d.mayFold && src != nil {
		present = map[string]bool{}
	}
	var temps, left []string
	// Another program may have set the time back, and a torn file must not pass for one to keep.
	if d.state == Existing && (findExtras || d.mayFold || !d.HasSourceTime() || w.tree.policy.MayMistakeTorn()) {
		err = w.list(d.fd, func(name string) {
			if present != nil {
				present[name] = true
			}
			isTemp := fsx.IsTempName(name)
			switch {
			case fsx.IsUnfinishedName(name) && (src == nil || !src.IsSelected(name)):
				left = append(left, name)
			case !isTemp && !findExtras, src != nil && src.IsSelected(name):
			case !isTemp:
				contents.Extras = append(contents.Extras, name)
			case src == nil || !src.IsLeftOut(name) || d.foreign:
				temps = append(temps, name)
			}
		})
	}
	if err != nil && (!d.foreign || err != unix.EACCES) {
		d.hasLeftover.Store(true) // for all that is known
		return Contents{}, err
	}
	for _, name := range temps {
		switch d.clearLeftover(name) {
		case inUse:
			contents.Busy = true
		case lookalike:
			if findExtras {
				contents.Extras = append(contents.Extras, name)
			}
		}
	}
	d.findUnfinished(src, left, isWhole, findExtras, &contents)
	if present != nil {
		w.matchFoldedNames(d, src, present, &contents)
	}
	if src != nil {
		d.warnOfTwins(src)
	}
	return contents, nil
}

// ListNames returns the entries of the open directory that no run is at work on, as far as they can be read.
func (w *Writer) ListNames(d *Dir) (names []string) {
	_ = w.list(d.fd, func(name string) {
		if !fsx.IsTempName(name) && !fsx.IsUnfinishedName(name) {
			names = append(names, name)
		}
	})
	return names
}

// IsEmpty reports a destination that holds nothing, as it was before the run.
func (t *Tree) IsEmpty() bool { return t.IsNew() || fsx.IsEmpty(t.rootFD, ".") }

// list reads a directory through a descriptor of its own, since the position
// in the directory's own belongs to nobody.
func (w *Writer) list(dir int, visit func(name string)) error {
	fd, err := fsx.OpenListing(dir, ".", false)
	if err != nil {
		return err
	}
	defer fsx.Close(fd)
	if w.dirBuffer == nil {
		w.dirBuffer = make([]byte, fsx.DirBufferSize)
	}
	return fsx.ReadDir(w.tree.log.Context(), fd, w.dirBuffer, func(entry fsx.Dirent) { visit(entry.Name) })
}
