package mirror

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/meta"
)

// explain notes how each name differs from its earlier copy, for Report.Explain.
// It decides nothing, and leaves errors for the real work to meet.
func (w *worker) explain(t *task, src fsx.Ref) {
	linkTarget, _ := readLinkTarget(src, &t.stat)
	for i := range t.names {
		name := &t.names[i]
		name.change = Change{}
		if name.old != nil && fsx.Type(name.old) == fsx.Type(&t.stat) {
			_ = w.atDest(name.place, func(at fsx.Ref) error {
				name.change = w.changeFrom(t, src, at, name, InDest)
				return nil
			})
		} else if name.old == nil || fsx.IsRegular(&t.stat) {
			w.inSnapshots(name.dir.path(), w.destName(name.place), fsx.Type(&t.stat), func(at fsx.Ref, st *unix.Stat_t) {
				if change := w.changeFrom(t, src, at, &target{place: name.place, old: st}, InSnapshot); change.likeness() > name.change.likeness() {
					name.change = change
				}
			})
		}
		name.change.LinkTarget = linkTarget
	}
}

func (w *worker) changeFrom(t *task, src, at fsx.Ref, earlier *target, basis Basis) Change {
	current, _ := w.isCurrent(t, src, at, earlier)
	want, _ := w.wanted(src, &t.stat, earlier.dir, earlier.old)
	have, _ := w.readDestMetadata(at, earlier.old)
	return Change{
		Basis: basis, Content: !current, Size: fsx.IsRegular(&t.stat) && t.stat.Size != earlier.old.Size,
		Aspects: w.shortfall(earlier.dir, want, have, earlier.old),
	}
}

// likeness ranks the copies in several snapshots.
func (c Change) likeness() int {
	switch {
	case c.Basis == NoCopy:
		return 0
	case c.Content:
		return 1
	case c.Aspects != 0:
		return 2
	}
	return 3
}

// explainNewDirectory compares a directory that the run makes with the snapshots'.
func (w *worker) explainNewDirectory(d *directory) (best Change) {
	if !w.report.Explain {
		return best
	}
	above := "."
	if d.parent != nil {
		above = d.parent.path()
	}
	w.inSnapshots(above, d.name, unix.S_IFDIR, func(at fsx.Ref, st *unix.Stat_t) {
		have, _ := w.readDestMetadata(at, st)
		change := Change{Basis: InSnapshot, Aspects: w.shortfall(d, d.want, have, st) &^ (w.opts.Omit & meta.Mode)}
		if change.likeness() > best.likeness() {
			best = change
		}
	})
	return best
}

// inSnapshots visits each snapshot's entry of this name and type.
func (w *worker) inSnapshots(dirPath, name string, kind uint32, visit func(at fsx.Ref, st *unix.Stat_t)) {
	for _, ref := range w.references {
		if dir, err := fsx.OpenDir(ref.root, dirPath, unix.O_PATH, false); err == nil {
			if st, err := fsx.At(dir, name).Stat(); err == nil && fsx.Type(&st) == kind {
				visit(fsx.At(dir, name), &st)
			}
			fsx.Close(dir)
		}
	}
}
