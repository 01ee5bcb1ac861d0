package dest

import (
	"bufio"
	"io"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/event"
	"ringsync/internal/fsx"
	"ringsync/internal/manifest"
	"ringsync/internal/plan"
	"ringsync/internal/problem"
)

// manifestFile streams a new manifest into a staged file beside its place.
type manifestFile struct {
	path    string
	at      fsx.Ref // its directory is -1 in a dry run that would have to make it
	earlier records

	mu     sync.Mutex
	staged stagedFile    // made for the first line, so that its directory is judged as it was
	out    *bufio.Writer // remembers its first error
	err    error
}

func (t *Tree) openManifest() error {
	dir := t.places.ManifestDir
	if dir.Place == nil {
		return nil
	}
	m := &manifestFile{path: fsx.Under(dir.Path, t.places.ManifestName), at: fsx.At(-1, t.places.ManifestName), staged: stagedFile{fd: -1}}
	t.manifest = m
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
	m.earlier.close()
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
	if t.manifest != nil && t.manifest.earlier.contradicts(d.PathOf(name), src) {
		t.log.Warn(problem.At(problem.RecordDiffers, d.Spell(name)))
	}
	w.List(d, name, src)
}

// List puts the source's hash in the manifest, if there is one.
func (w *Writer) List(d *Dir, name string, src *plan.Inode) {
	if m := w.tree.manifest; m != nil {
		m.forget(d, name)
		w.tree.writeLine(manifest.Line(src.Sum, d.PathOf(name)))
	}
}

func (t *Tree) writeLine(line string) {
	m := t.manifest
	if t.cfg.DryRun || t.cfg.KeepManifest {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.out == nil {
		m.staged, m.err = t.stageIn(newFilesystem(m.at.FD), m.at.FD, 0o666, 0o666)
		m.out = bufio.NewWriterSize(io.NewOffsetWriter(fsx.File(m.staged.fd), 0), 64<<10)
	}
	_, _ = m.out.WriteString(line)
}

// commitManifest publishes the manifest only if it is complete: one that
// lacked the failed files would vouch for a copy that lacks them too.
func (t *Tree) commitManifest() {
	m := t.manifest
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
	err := t.settleRecords(m)
	if err == nil && !t.cfg.DryRun {
		t.writeLine("") // an empty manifest has no file yet
		err = t.publishManifest(m)
	}
	if err != nil {
		t.log.Fail(problem.Entry("write manifest", m.path, err))
	}
}

func (t *Tree) publishManifest(m *manifestFile) error {
	if m.earlier.file != nil {
		_ = fsx.FD(m.staged.fd).Chmod(m.earlier.mode) // where modes are kept
	}
	for _, step := range []func() error{
		func() error { return m.err },
		m.out.Flush,
		func() error { return fsx.Fsync(m.staged.fd) },
		func() error { return t.putInPlace(&m.staged, m.at) },
		func() error { return flushDirectory(m.at.FD) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
