package dest

import (
	"ringsync/internal/core/dest/stage"
	"ringsync/internal/core/dest/volume"
	"ringsync/internal/sys/fsx"
)

// stage makes a file in the directory, which is open as dir.
func (d *Dir) stage(dir int, mode uint32) (stage.File, error) {
	if d.inherits {
		mode = 0
	}
	return d.tree.stager.Create(d.fs, dir, mode&0o777|0o600, 0o600)
}

// withScratchFile lends use an empty file in the directory.
func (d *Dir) withScratchFile(use func(file fsx.Ref) error) error {
	return d.With(func(dir int) error {
		var file stage.File
		err := d.change(func() (err error) { file, err = d.stage(dir, 0o600); return err })
		if err != nil {
			return err
		}
		defer d.tree.stager.Discard(&file)
		return use(fsx.FD(file.FD))
	})
}

// OpenScratch makes a file without a name on the destination's filesystem, even
// if the root does not exist yet. It goes when the caller closes it.
func (t *Tree) OpenScratch() (int, error) {
	base := t.places.Root.Place.Base
	file, err := t.stager.Create(volume.New(base), base, 0o600, 0o600)
	t.stager.Discard(&stage.File{FD: -1, Temp: file.Temp})
	return file.FD, err
}
