package volume

import (
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
)

func TestWhatTheKindTells(t *testing.T) {
	const ids = meta.Owner | meta.Group | meta.Mode
	for name, c := range map[string]struct {
		volume         *Volume
		unkept         meta.Aspects
		precision      int64
		flushesAsWhole bool
	}{
		"ext4":           {&Volume{Kind: unix.EXT4_SUPER_MAGIC}, 0, 1, true},
		"overlay":        {&Volume{Kind: unix.OVERLAYFS_SUPER_MAGIC}, 0, 1, true},
		"NFS":            {&Volume{Kind: unix.NFS_SUPER_MAGIC}, 0, 1, false},
		"SMB":            {&Volume{Kind: unix.SMB2_SUPER_MAGIC, mount: fsx.Mount{Options: "rw,nounix"}}, ids, 100, false},
		"SMB with modes": {&Volume{Kind: unix.SMB2_SUPER_MAGIC, mount: fsx.Mount{Options: "rw,posix"}}, 0, 1, false},
		"FAT":            {&Volume{Kind: unix.MSDOS_SUPER_MAGIC, FatLike: true}, ^meta.Mtime, 2e9, true},
		"exFAT":          {&Volume{Kind: unix.EXFAT_SUPER_MAGIC, FatLike: true}, ^meta.Mtime, 1e7, true},
		"exFAT by FUSE":  {&Volume{Kind: unix.FUSE_SUPER_MAGIC, FatLike: true}, ^meta.Mtime, 1e9, false},
	} {
		v := c.volume
		v.Learn(func(*plan.Traits) uint32 { return 0 })
		if got := v.Traits(); got.Unkept != c.unkept || got.Precision != c.precision || v.CanGoWhole() != c.flushesAsWhole {
			t.Errorf("%s: %+v, flushes as a whole: %v", name, got, v.CanGoWhole())
		}
		if v.KeepsStat() != v.Kind.IsNative() {
			t.Errorf("%s: a guess is trusted", name)
		}
	}
}
