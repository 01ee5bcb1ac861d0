package dest

import (
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// A reference is an earlier tree, as of --link-dest, whose files can be linked instead of copied.

// openReferences keeps those that are usable.
func (t *Tree) openReferences() {
	var usable []Spelled
	for _, reference := range t.places.References {
		if err := t.checkReference(reference.Place.Base); err != nil {
			t.log.Warn(&problem.Problem{Code: problem.ReferenceUnusable, Path: reference.Place.Real, Err: err})
			continue
		}
		usable, t.references = append(usable, reference), append(t.references, &fsx.Subdirs{Root: reference.Place.Base})
	}
	t.places.References, t.referencesFlushed = usable, sync.OnceValue(t.flushReferences)
}

func (t *Tree) checkReference(base int) error {
	root, err := fsx.Open(base, ".", unix.O_RDONLY, 0, false)
	if err != nil {
		return err
	}
	defer fsx.Close(root)
	st, err := fsx.FD(root).Stat()
	if dest, destErr := fsx.FD(t.places.Root.Place.Base).Stat(); err == nil && destErr == nil && st.Dev != dest.Dev && t.policy.References == plan.ToLink {
		return problem.OtherFilesystem
	}
	if here, _ := fsx.FD(t.rootFD).Stat(); t.policy.References == plan.ToCompare && fsx.IDOf(&st) == fsx.IDOf(&here) {
		return problem.IsDestination // whose every current file would be removed
	}
	return err
}

// flushReferences comes before the first link to any: a new name must not reach the disk before the content it stands for.
func (t *Tree) flushReferences() error {
	for _, reference := range t.references {
		root, err := fsx.Open(reference.Root, ".", unix.O_RDONLY, 0, false)
		if err != nil {
			return err
		}
		err = fsx.Syncfs(root)
		if fsx.Close(root); err != nil {
			return err
		}
	}
	return nil
}

// References returns how many there are.
func (t *Tree) References() int { return len(t.references) }

// SpellLinked returns the path that a link was made from: as the user wrote a
// reference, or relative to the root.
func (t *Tree) SpellLinked(e Entry) string {
	if e.Reference == 0 {
		return e.Dir.PathOf(e.Name)
	}
	return fsx.Under(t.places.References[e.Reference-1].Path, fsx.Join(e.dirInReference(), e.Name))
}

func (e Entry) dirInReference() string {
	if e.From != "" {
		return e.From
	}
	return e.Dir.Path()
}

// NameOf returns the last name in the path of a reference, or for 0, of the root.
func (t *Tree) NameOf(reference int) string {
	if reference == 0 {
		return filepath.Base(t.places.Root.Path)
	}
	return filepath.Base(t.places.References[reference-1].Path)
}

// referenceDir is the last directory of a reference that a writer looked into.
type referenceDir struct {
	of        *Dir
	reference int
	from      string
	fd        int
	err       error
}

func (s *referenceDir) close() {
	if s.fd >= 0 {
		fsx.Close(s.fd)
	}
}

func (w *Writer) openInReference(e Entry) (int, error) {
	s := &w.reference
	if s.of != e.Dir || s.reference != e.Reference || s.from != e.From {
		s.close()
		*s = referenceDir{of: e.Dir, reference: e.Reference, from: e.From}
		s.fd, s.err = w.tree.references[e.Reference-1].Open(e.dirInReference(), unix.O_PATH)
	}
	return s.fd, s.err
}
