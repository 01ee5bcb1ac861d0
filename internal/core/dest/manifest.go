package dest

import (
	"io"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/manifest"
	"ringsync/internal/model/event"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// manifestFile gathers a new manifest, and writes it to a staged file beside its place.
type manifestFile struct {
	path    string
	at      fsx.Ref // its directory is -1 in a dry run that would have to make it
	lines   manifest.Sorted
	earlier manifest.Earlier
	// untaggedAreOurs says that earlier lines which could have this run's algorithm do have it.
	untaggedAreOurs atomic.Bool

	staging sync.Once
	staged  stagedFile // made for the first line, so that its directory is judged as it was
	err     error
}

func (t *Tree) openManifest() error {
	dir := t.places.ManifestDir
	if dir.Place == nil {
		return nil
	}
	m := &manifestFile{path: fsx.Under(dir.Path, t.places.ManifestName), at: fsx.At(-1, t.places.ManifestName), staged: stagedFile{fd: -1}}
	t.manifest = m
	if manifest.IsMisnamed(m.path, t.cfg.Hash) {
		t.log.Warn(&problem.Problem{Code: problem.ManifestMisnamed, Path: m.path, Other: t.cfg.Hash.String()})
	}
	if t.cfg.DryRun && !dir.Place.Exists() {
		return nil
	}
	place, _, err := t.makePlace(dir.Place, 0o777)
	if err == nil {
		defer fsx.Close(place)
		m.at.FD, err = fsx.Open(place, ".", unix.O_RDONLY, 0, false)
	}
	if err != nil {
		return problem.Entry("write manifest in", dir.Path, err)
	}
	if !t.cfg.DryRun && !t.cfg.KeepManifest && t.places.AboveOutputs.IsEmpty() { // in the tree, the walk does this
		t.temps.sweep(m.at.FD)
	}
	return t.readRecords(m)
}

func (m *manifestFile) close() {
	if m == nil {
		return
	}
	m.staged.discard()
	m.earlier.Close()
	if m.at.FD >= 0 {
		fsx.Close(m.at.FD)
	}
}

// Record notes that a regular file's name is right, as far as was asked.
func (w *Writer) Record(d *Dir, name string, src *plan.Inode) {
	t := w.tree
	if t.cfg.ReadBack && !t.cfg.DryRun {
		t.log.Count(func(s *event.Summary) { s.Verified++ })
	}
	if w.contradicts(d, name, src) {
		t.log.Warn(problem.At(problem.RecordDiffers, d.Spell(name)))
	}
	w.List(d, name, src)
}

// List puts the source's hash in the manifest, if there is one.
func (w *Writer) List(d *Dir, name string, src *plan.Inode) {
	if m := w.tree.manifest; m != nil {
		m.forget(d, name)
		w.tree.addLine(manifest.Entry{Path: d.PathOf(name), Sum: src.Sum, Hashes: w.tree.cfg.Hash.Only()})
	}
}

func (t *Tree) addLine(line manifest.Entry) {
	if !t.cfg.DryRun && !t.cfg.KeepManifest {
		t.stageOnce()
		t.manifest.lines.Add(line)
	}
}

func (t *Tree) stageOnce() {
	m := t.manifest
	m.staging.Do(func() { m.staged, m.err = t.stageManifest(m.at) })
}

func (t *Tree) stageManifest(at fsx.Ref) (stagedFile, error) {
	return t.stageIn(newFilesystem(at.FD), at.FD, 0o666, 0o666)
}

// commitManifest publishes the manifest only if it is complete: one that
// lacked the failed files would vouch for a copy that lacks them too.
func (w *Writer) commitManifest() {
	t, m := w.tree, w.tree.manifest
	if m == nil || t.cfg.KeepManifest {
		return
	}
	defer m.staged.discard() // now, before its directory gets its mtime
	failed := false
	t.log.Count(func(s *event.Summary) { failed = s.Failed > 0 })
	if failed || t.log.Stopped() {
		t.log.Warn(problem.At(problem.ManifestNotWritten, m.path))
		return
	}
	err := w.settleRecords(m)
	if err == nil && !t.cfg.DryRun {
		t.stageOnce() // an empty manifest has no file yet
		err = m.err
	}
	if err == nil && !t.cfg.DryRun {
		err = t.publishManifest(&m.staged, m.at, &m.lines, &m.earlier)
	}
	if err != nil {
		t.log.Fail(problem.Entry("write manifest", m.path, err))
	}
}

func (t *Tree) publishManifest(staged *stagedFile, at fsx.Ref, lines *manifest.Sorted, earlier *manifest.Earlier) error {
	if earlier.Exists() {
		_ = fsx.FD(staged.fd).Chmod(earlier.Stat.Mode & 0o777) // where modes are kept
	}
	for _, step := range []func() error{
		func() error { return lines.Save(io.NewOffsetWriter(fsx.File(staged.fd), 0)) },
		func() error { return fsx.Fsync(staged.fd) },
		func() error { return t.putInPlace(staged, at) },
		func() error { return flushDirectory(at.FD) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
