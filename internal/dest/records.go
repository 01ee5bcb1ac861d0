package dest

import (
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/lines"
	"ringsync/internal/manifest"
	"ringsync/internal/meta"
	"ringsync/internal/plan"
	"ringsync/internal/problem"
)

// records is the manifest that an earlier run left where this one's goes.
type records struct {
	file    *os.File // nil if there is none
	written meta.Time
	mode    uint32
	// byPath is keyed by a hash of the path, which keeps it small. It does not change during the run.
	byPath map[xxh3.Uint128]*record
}

type record struct {
	sum plan.Hash
	// outdated says that this run has listed the file, or removed it.
	outdated atomic.Bool
}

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
	r := &m.earlier
	r.mode = st.Mode & 0o777
	r.file, r.written, r.byPath = os.NewFile(uintptr(fd), m.path), fsx.Portable(&st).Mtime, map[xxh3.Uint128]*record{}
	whole, err := r.each(t.places.Root.Place.Real, func(sum plan.Hash, path string) {
		r.byPath[xxh3.HashString128(path)] = &record{sum: sum}
	})
	if err == nil && !whole {
		t.log.Warn(problem.At(problem.NotAManifest, m.path))
	}
	return err
}

// each reads the lines that can be read, and reports whether that was all of them.
func (r *records) each(root string, use func(sum plan.Hash, path string)) (whole bool, err error) {
	whole = true
	err = lines.ReadDamaged(io.NewSectionReader(r.file, 0, 1<<62), false, func(line string, _ int, damage error) error {
		if damage == nil && manifest.IsComment(line) {
			return nil
		}
		sum, path, err := manifest.Parse(line)
		if damage != nil || err != nil {
			whole = false
			return nil
		}
		if inside, ok := fsx.Within(root, filepath.Clean(path)); ok && filepath.IsAbs(path) {
			path = inside
		}
		use(sum, filepath.Clean(path))
		return nil
	})
	return whole, err
}

func (r *records) find(path string) *record { return r.byPath[xxh3.HashString128(path)] }

func (r *records) close() {
	if r.file != nil {
		_ = r.file.Close()
	}
}

// contradicts reports a source that differs from its line, though by its time it has not changed since.
func (r *records) contradicts(path string, src *plan.Inode) bool {
	earlier := r.find(path)
	return earlier != nil && src.Known&plan.Sum != 0 && earlier.sum != src.Sum && src.Stat.Mtime.Compare(r.written) < 0
}

// Recorded returns the hash that the earlier manifest has for a name, or nil.
func (t *Tree) Recorded(d *Dir, name string) *plan.Hash {
	if t.manifest == nil || len(t.manifest.earlier.byPath) == 0 {
		return nil
	}
	if earlier := t.manifest.earlier.find(d.PathOf(name)); earlier != nil {
		return &earlier.sum
	}
	return nil
}

func (m *manifestFile) forget(d *Dir, name string) {
	if m == nil || len(m.earlier.byPath) == 0 {
		return
	}
	if earlier := m.earlier.find(d.PathOf(name)); earlier != nil {
		earlier.outdated.Store(true)
	}
}

// settleRecords deals with the earlier lines that this run knows nothing of.
// Each is carried over, or else counted in a warning.
func (t *Tree) settleRecords(m *manifestFile) error {
	if m.earlier.file == nil {
		return nil
	}
	dropped := problem.Problem{Code: problem.RecordsDropped, Path: m.path}
	orphaned := problem.Problem{Code: problem.RecordsWithoutFile, Path: m.path}
	_, err := m.earlier.each(t.places.Root.Place.Real, func(sum plan.Hash, path string) {
		if earlier := m.earlier.find(path); earlier == nil || earlier.outdated.Swap(true) {
			return
		}
		warning := &orphaned
		if _, found := t.Find(path); found && filepath.IsLocal(path) {
			if warning = &dropped; t.cfg.KeepRecords {
				t.writeLine(manifest.Line(sum, path))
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
