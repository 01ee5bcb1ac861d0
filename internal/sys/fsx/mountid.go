package fsx

import "golang.org/x/sys/unix"

// Place tells filesystems and mounts apart. Bind mounts of one disk have one
// device, and the subvolumes of one btrfs have one mount.
type Place struct{ Dev, Mount uint64 }

// Place returns the device and the mount on which the inode lies.
func (r Ref) Place() (Place, error) {
	stx, err := r.statx(unix.STATX_MNT_ID)
	return Place{unix.Mkdev(stx.Dev_major, stx.Dev_minor), stx.Mnt_id}, err
}
