package volume

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// CanGoWhole reports that syncfs is enough. It need not reach a FUSE or network server's disk.
func (v *Volume) CanGoWhole() bool {
	return v.FlushFD >= 0 && (v.Kind.IsNative() || v.isLocalFat() || v.Kind == unix.OVERLAYFS_SUPER_MAGIC)
}

func (v *Volume) isLocalFat() bool { return v.FatLike && !v.Kind.IsFUSE() }

// GoWhole makes a syncfs part of every flush from now on.
func (v *Volume) GoWhole() { v.whole.Store(v.FlushFD >= 0) }

// IsWhole reports that GoWhole has taken effect.
func (v *Volume) IsWhole() bool { return v.whole.Load() }

// Sync flushes the whole filesystem.
func (v *Volume) Sync() error {
	err := fsx.Syncfs(v.FlushFD)
	if err != nil {
		v.failed.Store(true)
	}
	return err
}

// HasFailed reports a Sync that did. The kernel tells of each error once, and not whose it was.
func (v *Volume) HasFailed() bool { return v.failed.Load() }

// SyncVouches reports that files are on the disk once Sync has returned. Overlayfs hides their errors from it.
func (v *Volume) SyncVouches() bool {
	return v.CanGoWhole() && v.Kind != unix.OVERLAYFS_SUPER_MAGIC && !v.HasFailed()
}

// prepareToFlush opens FlushFD. A drop box cannot be opened, so only a syncfs can flush its names, through a file
// in it that has none. Where there are no such files, as on a file server, FlushFD stays at -1.
func (v *Volume) prepareToFlush(dir int, openUnnamed func(dir int) (int, error)) error {
	fd, err := fsx.Open(dir, ".", unix.O_RDONLY, 0, false)
	if err == unix.EACCES {
		if fd, err = openUnnamed(dir); err == nil {
			v.FlushFD = fd
			v.GoWhole()
		}
		return nil
	}
	if err != nil {
		return err
	}
	// FAT keeps a file's size in its entry, which an fsync of the directory leaves out after a rename.
	if v.FlushFD = fd; v.isLocalFat() {
		v.GoWhole()
	}
	return nil
}
