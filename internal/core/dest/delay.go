package dest

import (
	"ringsync/internal/sys/fsx"
)

// Delay puts a sealed file with the partial files, if it is to take its name only at the end of
// the run, and reports whether it did. The file then holds no descriptor, and Resume must precede Publish.
func (f *File) Delay() (delayed bool, err error) {
	cfg := &f.dir.tree.cfg
	if !cfg.Delay || f.way == inPlace || f.way == atEnd {
		return false, nil
	}
	if err := f.putInPartialDir(); err != nil {
		return false, err
	}
	if err := f.staged.Close(); err != nil {
		return false, err
	}
	f.Discard()
	f.way = atEnd
	return true, nil
}

// Resume takes over a delayed file from a writer that may be closed by now.
func (w *Writer) Resume(f *File) { f.writer = w }

func (f *File) publishDelayed(slot Slot) error {
	d := f.dir
	return d.With(func(dir int) error {
		defer d.removePartialDir()
		return d.withPartialDir(false, func(partials int) error {
			waiting := fsx.At(partials, f.name)
			err := slot.swapIn(fsx.At(dir, f.name), waiting)
			if err != nil {
				_ = f.dir.tree.disk.Remove(waiting, false) // failing that, the next run does
			}
			return err
		})
	})
}
