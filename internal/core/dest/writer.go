package dest

import (
	"ringsync/internal/content/digest"
	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// Writer is one goroutine's access to a Tree.
type Writer struct {
	tree      *Tree
	hasher    digest.Reader
	dirBuffer []byte
	reference referenceDir
	defaults  stagedDefaults
	// inStagedDirs counts its files that are being written straight into staged directories.
	inStagedDirs int
}

// NewWriter returns a writer, which the caller closes.
func (t *Tree) NewWriter() *Writer {
	w := &Writer{tree: t, reference: referenceDir{fd: -1}, hasher: digest.Reader{Hash: t.cfg.Hash}}
	if meter := t.log.Meter(); meter != nil {
		w.hasher.OnRead, w.hasher.OnSkip = meter.Reread, func(int64) {}
	}
	return w
}

// Close frees the writer's buffers.
func (w *Writer) Close() {
	w.hasher.Close()
	w.reference.close()
}

// Entry is a name in a directory of the destination, or the same path in a reference.
type Entry struct {
	Dir  *Dir
	Name string // "." for the directory itself
	// Reference counts from 1; 0 is the destination.
	Reference int
	// From, if set, is the directory of that reference in which Name is.
	From string
}

// with runs use while the entry can be reached.
func (w *Writer) with(e Entry, use func(fsx.Ref) error) error {
	if e.Reference > 0 {
		fd, err := w.openInReference(e)
		if err != nil {
			return err
		}
		return use(fsx.At(fd, e.Name))
	}
	return e.Dir.With(func(fd int) error { return use(fsx.At(fd, e.Name)) })
}

// Slot is a name that is about to be given a new entry.
type Slot struct {
	Dir  *Dir
	Name string
	// Old is what the name held when it was judged, or nil. Nothing else is replaced.
	Old *meta.Stat
	// Clear removes Old if that is a directory, once the new entry is complete.
	Clear func() error
	// MayGoLater, if set, reports that such a directory can be set aside instead. SetAside is then told its temporary name.
	MayGoLater func() bool
	SetAside   func(temp string)
}
