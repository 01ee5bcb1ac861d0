package mirror

import (
	"bufio"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/manifest"
	"ringsync/internal/operand"
	"ringsync/internal/text"
)

// manifestWriter streams the manifest into a temporary file beside its place.
type manifestWriter struct {
	at   fsx.Ref
	temp fsx.Ref
	file *os.File

	mu  sync.Mutex
	out *bufio.Writer // remembers its first error
}

func newManifestWriter(path string, temps *temporaries) (*manifestWriter, error) {
	dirPath, name := operand.Split(path)
	dir, err := fsx.Open(unix.AT_FDCWD, dirPath, unix.O_RDONLY|unix.O_DIRECTORY, 0, true)
	if err != nil {
		return nil, fsx.PathError("write manifest in", dirPath, err)
	}
	staged, err := temps.stageNamed(dir, 0o666)
	if err != nil {
		fsx.Close(dir)
		return nil, fsx.PathError("write manifest in", dirPath, err)
	}
	file := os.NewFile(uintptr(staged.fd), path)
	return &manifestWriter{at: fsx.At(dir, name), temp: staged.temp, file: file, out: bufio.NewWriterSize(file, 64<<10)}, nil
}

func (w *worker) listInManifest(t *task, at place) {
	if m := w.manifest; m != nil {
		line := manifest.Line(t.sum, at.dir.pathOf(w.destName(at)))
		m.mu.Lock()
		defer m.mu.Unlock()
		_, _ = m.out.WriteString(line)
	}
}

// commitManifest publishes the manifest only if it is complete: one that
// lacked the failed files would vouch for a copy that lacks them too.
func (w *worker) commitManifest() {
	m := w.manifest
	if m == nil {
		return
	}
	defer fsx.Close(m.at.FD)
	defer func() { _, _ = m.file.Close(), m.temp.Unlink(false) }()
	if w.stopped() || w.summary.Failed > 0 {
		w.warn("the manifest " + text.Quote(w.opts.Manifest) + " was not written, because the run is incomplete")
		return
	}
	for _, step := range []func() error{
		m.out.Flush, m.file.Sync, m.file.Close,
		func() error { return m.temp.RenameTo(m.at, true) },
		func() error { return flushDirectory(m.at.FD) },
	} {
		if err := step(); err != nil {
			w.fail(fsx.PathError("write manifest", w.opts.Manifest, err))
			return
		}
	}
}
