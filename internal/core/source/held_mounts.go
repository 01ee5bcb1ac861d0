package source

import (
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// heldMount is one that some of several sources lie on. Those are opened by their paths, when their turn comes.
// So nothing else would keep a disk from being ejected meanwhile, or tell its bare mount point from an empty source.
type heldMount struct {
	fsx.Mount
	fd int
}

func holdMounts(tops *walk.Tops) (held []heldMount) {
	if tops == nil {
		return nil
	}
	mounts := fsx.ReadMounts()
	for _, path := range operand.RealPaths(tops) {
		mount := mounts.Holding(path)
		if slices.ContainsFunc(held, func(h heldMount) bool { return h.Mount == mount }) {
			continue
		}
		if fd, err := fsx.Open(unix.AT_FDCWD, mount.Point, unix.O_PATH, 0, true); err == nil { // there is no table without /proc
			held = append(held, heldMount{mount, fd})
		}
	}
	return held
}

// LostMount returns the mount point of one of several sources that has gone all the same, as when a disk is pulled.
func (l *Local) LostMount() string {
	if len(l.held) == 0 {
		return ""
	}
	mounts := fsx.ReadMounts()
	for _, was := range l.held {
		if now := mounts.Holding(was.Point); now.Point != was.Point || now.Device != was.Device {
			return was.Point
		}
	}
	return ""
}
