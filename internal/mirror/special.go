package mirror

import (
	"fmt"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
)

// makeSpecial makes a symlink, FIFO, socket or device.
func (w *worker) makeSpecial(t *task, src fsx.Ref) {
	var linkTarget string
	want, err := w.wanted(src, &t.stat, t.names[0].dir, t.names[0].old)
	if err == nil {
		linkTarget, err = readLinkTarget(src, &t.stat)
	}
	if err != nil {
		w.failSource(t, "read", err)
		return
	}

	name := &t.names[0]
	err = w.atDest(name.place, func(at fsx.Ref) error {
		return w.publishViaTemp(name, at, func(temp fsx.Ref) error {
			if err := createSpecial(temp, &t.stat, linkTarget); err != nil {
				return err
			}
			return w.applyMetadata(temp, want, name.dir, at.Name, name.dir.inherits)
		})
	})
	if err != nil {
		w.failPublish(t, err)
		return
	}
	verb := Mknod
	if fsx.IsSymlink(&t.stat) {
		verb = Symlink
	}
	w.actOn(verb, t, name, linkTarget)
	w.linkFollowers(t, 0)
}

// readLinkTarget returns nothing for anything but a symlink.
func readLinkTarget(ref fsx.Ref, st *unix.Stat_t) (string, error) {
	if !fsx.IsSymlink(st) {
		return "", nil
	}
	return ref.Readlink()
}

func createSpecial(at fsx.Ref, like *unix.Stat_t, linkTarget string) error {
	err := fsx.Retry(func() error {
		if fsx.IsSymlink(like) {
			return unix.Symlinkat(linkTarget, at.FD, at.Name)
		}
		return unix.Mknodat(at.FD, at.Name, fsx.Type(like)|0o600, int(like.Rdev))
	})
	switch isDevice := fsx.Type(like) == unix.S_IFBLK || fsx.Type(like) == unix.S_IFCHR; {
	case err == unix.EPERM && isDevice:
		return fmt.Errorf("%w; making a device needs root and a filesystem that holds them", err)
	case isUnsupported(err), err == unix.EINVAL, err == unix.EIO:
		return fmt.Errorf("%w; the filesystem may be unable to hold a %s", err, fsx.TypeName(like))
	}
	return err
}
