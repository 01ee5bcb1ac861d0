package records

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/digest"
	"ringsync/internal/content/manifest"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// This file deals with the manifest that an earlier run left where this one's goes.

// Dir is a directory of the destination. Its path is spelled only if it is needed.
type Dir interface{ PathOf(name string) string }

// Copies reaches the entries of the destination by their paths.
type Copies interface {
	Find(path string) (st meta.Stat, found bool)
	With(path string, use func(fsx.Ref) error) error
}

func (m *Manifest) readEarlier() error {
	fd, st, err := fsx.OpenContent(m.at.FD, m.at.Name, false)
	if m.hasStandIn = err == unix.ENOENT && m.cfg.StandIn != ""; m.hasStandIn {
		fd, st, err = fsx.OpenContent(unix.AT_FDCWD, m.cfg.StandIn, false)
	}
	if err == unix.ENOENT {
		return nil
	}
	if err != nil {
		return problem.Entry("read manifest", m.path, err)
	}
	if err := m.earlier.Read(os.NewFile(uintptr(fd), m.path), fsx.Portable(&st), m.cfg.Root); err != nil {
		return err
	}
	m.untaggedAreOurs.Store(m.cfg.Hash == digest.XXH128 && !manifest.IsMisnamed(m.path, digest.XXH128))
	return nil
}

// Find returns nil if there is no manifest, or it had no line for the name.
func (m *Manifest) Find(d Dir, name string) *manifest.Record {
	if m == nil || m.earlier.Len() == 0 {
		return nil
	}
	return m.earlier.Find(d.PathOf(name))
}

// Forget keeps the earlier line for a name from being carried over. m may be nil.
func (m *Manifest) Forget(d Dir, name string) {
	if record := m.Find(d, name); record != nil {
		record.Outdated.Store(true)
	}
}

// IsOurs reports a record that was made with this run's algorithm.
func (m *Manifest) IsOurs(record *manifest.Record) bool {
	return record.Hashes == m.cfg.Hash.Only() || record.Hashes.Has(m.cfg.Hash) && m.untaggedAreOurs.Load()
}

// Convert gives a record this run's algorithm, if the copy still matches it.
// Otherwise the record stays as it is: a new hash would vouch for the damage.
func (m *Manifest) Convert(hasher *digest.Reader, copied fsx.Ref, record *manifest.Record) {
	before, err := copied.Describe()
	if err != nil || !before.IsFile() {
		return
	}
	for algorithm := range record.Hashes.All {
		sum, err := m.hashWith(hasher, algorithm, copied)
		if err != nil || sum != record.Sum {
			continue
		}
		if algorithm == m.cfg.Hash {
			m.untaggedAreOurs.Store(true)
		} else {
			m.otherHash.Store(&algorithm)
			sum, err = m.hashWith(hasher, m.cfg.Hash, copied)
		}
		if after, statErr := copied.Describe(); err == nil && statErr == nil && before.Steady(&after) {
			record.Sum, record.Hashes = sum, m.cfg.Hash.Only()
		}
		return
	}
}

func (m *Manifest) hashWith(hasher *digest.Reader, algorithm digest.Algorithm, file fsx.Ref) (digest.Sum, error) {
	hasher.Hash = algorithm
	sum, _, err := hasher.Named(m.log.Context(), file, false)
	hasher.Hash = m.cfg.Hash
	return sum, err
}

// settleEarlier deals with the earlier lines that this run knows nothing of. Each stays for as long as its file does.
func (m *Manifest) settleEarlier(hasher *digest.Reader, copies Copies) error {
	orphaned := problem.Problem{Code: problem.RecordsWithoutFile, Path: m.path}
	err := m.earlier.EachLeft(func(path string, record *manifest.Record) {
		if st, found := copies.Find(path); found && st.IsFile() && filepath.IsLocal(path) {
			m.carryOver(hasher, copies, path, record)
		} else if orphaned.Count++; orphaned.Count == 1 {
			orphaned.Other = path
		}
	})
	if orphaned.Count > 0 && !m.hasStandIn {
		m.log.Warn(&orphaned)
	}
	return err
}

// carryOver converts the line if it can, because other tools read only one hash in a manifest.
func (m *Manifest) carryOver(hasher *digest.Reader, copies Copies, path string, record *manifest.Record) {
	if !m.takesLines() {
		return
	}
	if !m.IsOurs(record) {
		_ = copies.With(path, func(copied fsx.Ref) error { m.Convert(hasher, copied, record); return nil })
	}
	m.lines.Add(manifest.Entry{Path: path, Sum: record.Sum, Hashes: record.Hashes})
}

// IsNewerThan reports a file that, by its time, has not changed since the earlier manifest.
func (m *Manifest) IsNewerThan(st *meta.Stat) bool { return m.earlier.IsNewerThan(st) }
