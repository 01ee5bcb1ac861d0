package fsx

import (
	"errors"

	"golang.org/x/sys/unix"
)

// An older statx succeeds, and leaves those fields zero.
var errMountsUnknown = errors.New("this kernel cannot tell one mount from another; that needs Linux 5.8")

// Place tells filesystems and mounts apart. Bind mounts of one disk have one
// device, and the subvolumes of one btrfs have one mount.
type Place struct{ Dev, Mount uint64 }

// Place returns the device and the mount on which the inode lies.
func (r Ref) Place() (Place, error) {
	stx, err := r.statx(unix.STATX_MNT_ID)
	if err == nil && stx.Mask&unix.STATX_MNT_ID == 0 {
		err = errMountsUnknown
	}
	return Place{unix.Mkdev(stx.Dev_major, stx.Dev_minor), stx.Mnt_id}, err
}
