package record

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

const (
	suffix = ".record"
	// Past mostRecords, only the keptRecords that were used last stay.
	mostRecords, keptRecords = 1000, 900
	// spareParent outlasts a reboot, and lies outside every home.
	spareParent = "/var/tmp"
)

// file is the path of a record, in a directory that is the user's alone.
type file string

// fileFor returns "" if there is no place for one.
func fileFor(dest string, isInTrees func(realPath string) bool) file {
	return file(nameIn(madeDir(isInTrees), dest, suffix))
}

// existingFileFor is fileFor that makes no directory.
func existingFileFor(dest string, isInTrees func(realPath string) bool) file {
	return file(nameIn(existingDir(isInTrees), dest, suffix))
}

func nameIn(dir, subject, suffix string) string {
	if dir == "" {
		return ""
	}
	return fmt.Sprintf("%s/%016x%s", dir, xxh3.HashString(subject), suffix)
}

func madeDir(isInTrees func(realPath string) bool) string     { return findDir(isInTrees, true) }
func existingDir(isInTrees func(realPath string) bool) string { return findDir(isInTrees, false) }

// findDir returns "" if there is no place for records. A run never keeps them in its own trees, where
// they would change the source, be copied or deleted, and wake a watch. A copy of the home has them elsewhere.
func findDir(isInTrees func(realPath string) bool, mayMake bool) string {
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		state = filepath.Join(os.Getenv("HOME"), ".local/state")
	}
	if !filepath.IsAbs(state) {
		return ""
	}
	for _, choice := range [][2]string{{state, "ringsync"}, {spareParent, "ringsync-" + strconv.Itoa(os.Geteuid())}} {
		parent, err := operand.Locate(choice[0])
		if err != nil {
			return ""
		}
		defer parent.Close()
		dir := filepath.Join(parent.Real, choice[1])
		if isInTrees(dir) {
			continue
		}
		if !isPrivate(dir, parent, mayMake) {
			return ""
		}
		return dir
	}
	return ""
}

// isPrivate reports whether dir is now a directory that nobody else can use.
func isPrivate(dir string, parent *operand.Place, mayMake bool) bool {
	isOwn := func(st *unix.Stat_t) bool { return int(st.Uid) == os.Geteuid() }
	st, err := fsx.At(unix.AT_FDCWD, dir).Stat()
	if err == unix.ENOENT && mayMake {
		// Nothing is made in another user's home, as under sudo, nor is a home that is missing.
		const belowHome = 2
		above, aboveErr := fsx.FD(parent.Base).Stat()
		isShared := parent.Exists() && above.Mode&unix.S_ISVTX != 0
		if aboveErr != nil || !isOwn(&above) && !isShared || len(parent.Missing) > belowHome || os.MkdirAll(dir, 0o700) != nil {
			return false
		}
		st, err = fsx.At(unix.AT_FDCWD, dir).Stat()
	}
	return err == nil && fsx.IsDir(&st) && isOwn(&st) && st.Mode&0o022 == 0
}

// update replaces the stored record, which is zero if there is none, by what change makes of it.
// It writes in place: ext4 answers a rename or a truncation by writing to the disk at once.
func (f file) update(change func(stored *Record) *Record) {
	if f == "" {
		return
	}
	fd, err := fsx.Open(unix.AT_FDCWD, string(f), unix.O_RDWR|unix.O_CREAT, 0o600, false)
	if err != nil { // one that cannot be marked as under way cannot be trusted either
		return
	}
	open := os.NewFile(uintptr(fd), string(f))
	defer open.Close()
	data, _ := io.ReadAll(io.LimitReader(open, largestFile))
	stored := decode(data)
	if _, err = open.Seek(0, io.SeekStart); err == nil {
		_, err = open.Write(change(&stored).encode())
	}
	if err != nil {
		_ = os.Remove(string(f))
	}
	if len(data) == 0 {
		dropOldest(filepath.Dir(string(f)))
	}
}

func dropOldest(dir string) {
	listing, err := os.Open(dir)
	if err != nil {
		return
	}
	defer listing.Close()
	all, _ := listing.Readdirnames(0)
	names := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !strings.HasSuffix(name, suffix) })
	if len(names) <= mostRecords {
		return
	}
	used := map[string]meta.Time{}
	for _, name := range names {
		st, _ := fsx.Path(filepath.Join(dir, name)).Describe() // another run may have removed it
		used[name] = st.Mtime
	}
	slices.SortFunc(names, func(a, b string) int { return used[b].Compare(used[a]) })
	dropped := map[string]bool{}
	for _, name := range names[keptRecords:] {
		dropped[strings.TrimSuffix(name, suffix)] = true
	}
	for _, name := range all { // a destination's other files go with its record
		if dest, _, _ := strings.Cut(name, "."); dropped[dest] {
			_ = os.Remove(filepath.Join(dir, name))
		}
	}
}
