package dest

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/digest"
	"ringsync/internal/content/manifest"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// This file deals with the manifest that an earlier run left where this one's goes.

func (t *Tree) readRecords(m *manifestFile) error {
	fd, st, err := fsx.OpenContent(m.at.FD, m.at.Name, false)
	if err == unix.ENOENT {
		return nil
	}
	if err != nil && t.cfg.KeepRecords {
		return problem.Entry("read manifest", m.path, err)
	}
	if err != nil {
		t.log.Warn(&problem.Problem{Code: problem.ManifestUnreadable, Path: m.path, Err: err})
		return nil
	}
	if err := m.earlier.Read(os.NewFile(uintptr(fd), m.path), fsx.Portable(&st), t.places.Root.Place.Real); err != nil {
		return err
	}
	if m.earlier.HasOtherLines {
		t.log.Warn(problem.At(problem.NotAManifest, m.path))
	}
	if m.earlier.Len() > 0 && !m.earlier.Hashes.Has(t.cfg.Hash) {
		t.log.Warn(&problem.Problem{Code: problem.HashChanges, Path: m.path, Other: t.cfg.Hash.String()})
	}
	m.untaggedAreOurs.Store(t.cfg.Hash == digest.XXH128 && !manifest.IsMisnamed(m.path, digest.XXH128))
	return nil
}

// find returns nil if there is no manifest, or it had no line for the name.
func (m *manifestFile) find(d *Dir, name string) *manifest.Record {
	if m == nil || m.earlier.Len() == 0 {
		return nil
	}
	return m.earlier.Find(d.PathOf(name))
}

func (m *manifestFile) forget(d *Dir, name string) {
	if record := m.find(d, name); record != nil {
		record.Outdated.Store(true)
	}
}

// Recorded returns the hash that the earlier manifest has for a name, or nil. If that
// was made with another algorithm and fits no copy, it equals no sum of this run.
func (w *Writer) Recorded(d *Dir, name string) *plan.Hash {
	record := w.tree.manifest.find(d, name)
	if record == nil {
		return nil
	}
	for snapshot := 0; snapshot <= len(w.tree.snapshots) && !w.tree.isOurs(record); snapshot++ {
		w.convertAt(Entry{Dir: d, Name: name, Snapshot: snapshot}, record)
	}
	return (*plan.Hash)(&record.Sum)
}

// contradicts reports a source that differs from its line, though by its time it has not changed since.
func (w *Writer) contradicts(d *Dir, name string, src *plan.Inode) bool {
	m := w.tree.manifest
	record := m.find(d, name)
	if record == nil || src.Known&plan.Sum == 0 || record.Sum == src.Sum || !m.earlier.IsNewerThan(&src.Stat) {
		return false
	}
	if record.Hashes != w.tree.cfg.Hash.Only() { // it may differ only in its algorithm
		w.convertAt(Entry{Dir: d, Name: name}, record)
	}
	return record.Sum != src.Sum
}

// isOurs reports a record that was made with this run's algorithm.
func (t *Tree) isOurs(record *manifest.Record) bool {
	return record.Hashes == t.cfg.Hash.Only() || record.Hashes.Has(t.cfg.Hash) && t.manifest.untaggedAreOurs.Load()
}

func (w *Writer) convertAt(e Entry, record *manifest.Record) {
	_ = w.with(e, func(copied fsx.Ref) error {
		w.convert(copied, record)
		return nil
	})
}

// convert gives a record this run's algorithm, if the copy still matches it.
// Otherwise the record stays as it is: a new hash would vouch for the damage.
func (w *Writer) convert(copied fsx.Ref, record *manifest.Record) {
	t := w.tree
	before, err := copied.Describe()
	if err != nil || !before.IsFile() {
		return
	}
	for algorithm := range record.Hashes.All {
		sum, err := w.hashWith(algorithm, copied)
		if err != nil || sum != record.Sum {
			continue
		}
		if algorithm == t.cfg.Hash {
			t.manifest.untaggedAreOurs.Store(true)
		} else {
			sum, err = w.hashWith(t.cfg.Hash, copied)
		}
		if after, statErr := copied.Describe(); err == nil && statErr == nil && before.Steady(&after) {
			record.Sum, record.Hashes = sum, t.cfg.Hash.Only()
		}
		return
	}
}

func (w *Writer) hashWith(algorithm digest.Algorithm, file fsx.Ref) (digest.Sum, error) {
	w.hasher.Hash = algorithm
	sum, _, err := w.hasher.Named(w.tree.log.Context(), file, false)
	w.hasher.Hash = w.tree.cfg.Hash
	return sum, err
}

// settleRecords deals with the earlier lines that this run knows nothing of.
// Each is carried over, or else counted in a warning.
func (w *Writer) settleRecords(m *manifestFile) error {
	t := w.tree
	dropped := problem.Problem{Code: problem.RecordsDropped, Path: m.path}
	orphaned := problem.Problem{Code: problem.RecordsWithoutFile, Path: m.path}
	err := m.earlier.EachLeft(func(path string, record *manifest.Record) {
		warning := &orphaned
		if _, found := t.Find(path); found && filepath.IsLocal(path) {
			if warning = &dropped; t.cfg.KeepRecords {
				w.carryOver(path, record)
				return
			}
		}
		if warning.Count++; warning.Count == 1 {
			warning.Other = path
		}
	})
	for _, warning := range []*problem.Problem{&dropped, &orphaned} {
		if warning.Count > 0 {
			t.log.Warn(warning)
		}
	}
	return err
}

// carryOver converts the line if it can, because other tools read only one hash in a manifest.
func (w *Writer) carryOver(path string, record *manifest.Record) {
	t := w.tree
	if !t.isOurs(record) && !t.cfg.DryRun {
		above, name := operand.Split(path)
		if dir, err := t.subdirs.Open(above, unix.O_PATH); err == nil {
			w.convert(fsx.At(dir, name), record)
			fsx.Close(dir)
		}
	}
	t.addLine(manifest.Entry{Path: path, Sum: record.Sum, Hashes: record.Hashes})
}
