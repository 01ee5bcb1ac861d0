package backup

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// setAside frees a name that an earlier backup has, unless that one serves as it is.
func (s *Store) setAside(at fsx.Ref, serves func(earlier *meta.Stat) bool) error {
	if !s.KeepsEarlier {
		return nil
	}
	s.renaming.Lock()
	defer s.renaming.Unlock()
	earlier, err := at.Describe()
	if err == unix.ENOENT || err == nil && serves(&earlier) {
		return nil
	} else if err != nil {
		return err
	}
	for try := 1; ; try++ {
		if err := s.Stager.Disk.Rename(at, fsx.At(at.FD, datedName(at.Name, earlier.Mtime, try)), false); err != unix.EEXIST {
			return err
		}
	}
}

// datedName is such as a.txt.~2026-03-01T020417Z~. It fits any filesystem that the name itself does.
func datedName(name string, mtime meta.Time, try int) string {
	date := time.Unix(mtime.Sec, 0).UTC().Format("2006-01-02T150405Z")
	if try > 1 {
		date += fmt.Sprintf("-%d", try)
	}
	suffix := ".~" + date + "~"
	if room := unix.NAME_MAX - len(suffix); len(name) > room {
		name = strings.ToValidUTF8(name[:room], "")
	}
	return name + suffix
}
