package dest

import (
	"ringsync/internal/content/manifest"
	"ringsync/internal/core/dest/disk"
	"ringsync/internal/core/dest/records"
	"ringsync/internal/core/dest/stage"
	"ringsync/internal/model/event"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

func (t *Tree) openManifest() (err error) {
	if dir := t.places.ManifestDir; dir.Place != nil {
		t.manifest, err = records.Open(records.Config{
			Dir: dir.Place, DirPath: dir.Path, Name: t.places.ManifestName, Root: t.places.Root.Place.Real,
			Hash: t.cfg.Hash, HashIsChosen: t.cfg.HashIsChosen, OnlyReads: t.cfg.KeepsManifest, StandIn: string(t.cfg.FirstManifest),
			Sweeps: t.places.AboveOutputs.IsEmpty(), // in the tree, the walk does that
		}, t.stager, &t.flusher, t.log)
	}
	return err
}

// Record notes that a regular file's name is right, as far as was asked.
func (w *Writer) Record(d *Dir, name string, src *plan.Inode) {
	t := w.tree
	if t.cfg.ReadBack && !t.disk.Pretends() {
		t.log.Count(func(s *event.Summary) { s.Verified++ })
	}
	if w.contradicts(d, name, src) {
		t.log.Warn(problem.At(problem.RecordDiffers, d.Spell(name)))
	}
	d.List(name, src)
}

// List puts the source's hash in the manifest, if there is one.
func (d *Dir) List(name string, src *plan.Inode) {
	if m := d.tree.manifest; m != nil {
		m.List(d, name, src.Sum, d.whoReads(src))
	}
}

// Recorded returns the hash that the earlier manifest has for a name, or nil. If that
// was made with another algorithm and fits no copy, it equals no sum of this run.
func (w *Writer) Recorded(d *Dir, name string) *plan.Hash {
	record := w.tree.manifest.Find(d, name)
	if record == nil {
		return nil
	}
	for reference := 0; reference <= len(w.tree.references) && !w.tree.manifest.IsOurs(record); reference++ {
		w.convertAt(Entry{Dir: d, Name: name, Reference: reference}, record)
	}
	return (*plan.Hash)(&record.Sum)
}

// FitsNoCopy follows Recorded, and reports a line of another algorithm that it could not convert.
func (w *Writer) FitsNoCopy(d *Dir, name string) bool {
	record := w.tree.manifest.Find(d, name)
	return record != nil && !w.tree.manifest.IsOurs(record)
}

// contradicts reports a source that differs from its line, though by its time it has not changed since.
func (w *Writer) contradicts(d *Dir, name string, src *plan.Inode) bool {
	m := w.tree.manifest
	record := m.Find(d, name)
	if record == nil || src.Known&plan.Sum == 0 || record.Sum == src.Sum || !m.IsNewerThan(&src.Stat) {
		return false
	}
	if record.Hashes != w.tree.cfg.Hash.Only() { // it may differ only in its algorithm
		w.convertAt(Entry{Dir: d, Name: name}, record)
	}
	return record.Sum != src.Sum
}

func (w *Writer) convertAt(e Entry, record *manifest.Record) {
	_ = w.with(e, func(copied fsx.Ref) error { w.tree.manifest.Convert(&w.hasher, copied, record); return nil })
}

// SweepBeside removes the temporary files that killed runs have left beside a manifest that
// is made without a sync. Its directory must be open for reading.
func SweepBeside(at fsx.Ref) { loneStager().Sweep(at.FD) }

// SaveManifest publishes such a manifest in one step, in place of the earlier one if there is one.
func SaveManifest(at fsx.Ref, lines *manifest.Sorted, earlier *manifest.Earlier) error {
	return records.Save(loneStager(), at, lines, earlier)
}

func loneStager() *stage.Stager { return stage.New(disk.Real(nil), false) }
