package unfinished

import (
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

func TestOnlyALaterWriteOutdatesANote(t *testing.T) {
	const made, dated = 1000, 1060
	for _, c := range []struct {
		why          string
		kind         fsx.Filesystem
		mtime, ctime int64
		want         bool
	}{
		{"the run's own last write", unix.EXT4_SUPER_MAGIC, dated + 1, dated + 1, false},
		{"a later chmod", unix.EXT4_SUPER_MAGIC, dated, dated + 9, false},
		{"its source's time, which is in the future", unix.EXT4_SUPER_MAGIC, dated + 9, dated, false},
		{"its source's time, not yet flushed", unix.EXT4_SUPER_MAGIC, 5, dated, false},
		{"a kept partial file after a chmod", unix.EXT4_SUPER_MAGIC, 0, dated + 9, false},
		{"FAT's two seconds", unix.MSDOS_SUPER_MAGIC, dated + 2, dated + 2, false},
		{"cp", unix.EXFAT_SUPER_MAGIC, dated + 2, dated + 2, true},
		{"cp -p", unix.EXT4_SUPER_MAGIC, 5, dated + 9, true},
	} {
		file := &meta.Stat{Mtime: meta.Time{Sec: c.mtime}, Ctime: meta.Time{Sec: c.ctime}}
		if got := wasRewritten(file, &meta.Stat{Mtime: meta.Time{Sec: dated}}, made, c.kind); got != c.want {
			t.Errorf("%s: got %v", c.why, got)
		}
	}
}
