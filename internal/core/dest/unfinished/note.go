package unfinished

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/disk"
	"ringsync/internal/core/dest/flush"
	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// A note holds the name of its torn file. Where inodes can be told apart for good, it also says which
// inode that is, so that it is not held against a later file of the name. It names its own inode too: in
// a copy of the directory both are others, and then the name alone must count.
//
// Last comes the time when it was made. Such a note is dated anew for as long as the
// update goes on, so a write that is later than its mtime was another program's.

// RedateEvery is how often a note is dated. lateBy allows for a slow machine.
const (
	RedateEvery = 200 * time.Millisecond
	lateBy      = 1500 * time.Millisecond
)

func noteText(name string, note, file fsx.Ref, kind fsx.Filesystem) string {
	own, torn := inodeOf(note), inodeOf(file)
	if !kind.IsNative() && kind != unix.OVERLAYFS_SUPER_MAGIC || own == "" || torn == "" {
		own, torn = "", ""
	}
	made, err := note.Describe()
	if err != nil {
		return name
	}
	return strings.Join([]string{name, own, torn, strconv.FormatInt(made.Mtime.Sec, 10)}, "\x00")
}

// Redate says that the update of a file is still going on. It goes by the filesystem's own clock.
func Redate(on disk.Disk, dir int, name string) {
	now := meta.Time{Nsec: unix.UTIME_NOW}
	_ = on.Redate(fsx.At(dir, fsx.TornName(name)), now, now) // failing that, the next run is only more careful
}

// wasRewritten reports a file whose content has changed since its note was last dated. made is in the note.
func wasRewritten(file, note *meta.Stat, made int64, kind fsx.Filesystem) bool {
	margin := lateBy
	if kind == unix.MSDOS_SUPER_MAGIC {
		margin += 2 * time.Second
	}
	last := time.Unix(note.Mtime.Sec, note.Mtime.Nsec).Add(margin)
	isLater := func(t meta.Time) bool { return time.Unix(t.Sec, t.Nsec).After(last) }
	// Putting a file back with its old time shows only in a true ctime. A kept partial file has the time 0.
	isRestored := kind.IsNative() && file.Mtime.Sec < made && file.Mtime.Sec != 0
	return isLater(file.Ctime) && (isLater(file.Mtime) || isRestored)
}

// inodeOf is empty without a time of birth, since numbers are used again.
func inodeOf(ref fsx.Ref) string {
	st, err := ref.Describe()
	born := ref.Born()
	if err != nil || born == (meta.Time{}) {
		return ""
	}
	return fmt.Sprintf("%d %d.%09d", st.ID.Ino, born.Sec, born.Nsec)
}

func readFields(dir int, own string) (fields []string) {
	const longest = 4 << 10
	var text []byte
	if fd, _, err := fsx.OpenContent(dir, own, false); err == nil {
		note := os.NewFile(uintptr(fd), own)
		text, _ = io.ReadAll(io.LimitReader(note, longest))
		_ = note.Close()
	}
	return strings.Split(string(text), "\x00")
}

// WriteNote says that the open file, which has the name in dir, is torn. With flushes,
// that is on the disk when it returns. It leaves no note if it fails.
func WriteNote(on disk.Disk, dir int, name string, file int, kind fsx.Filesystem, flushes bool) error {
	at := fsx.At(dir, fsx.TornName(name))
	fd, err := on.OpenToWrite(at, unix.O_CREAT|unix.O_EXCL|unix.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer fsx.Close(fd)
	_, _ = fsx.File(fd).WriteAt([]byte(noteText(name, fsx.FD(fd), fsx.FD(file), kind)), 0) // on a full disk, the note's own name is enough
	if !flushes {
		return nil
	}
	if err = cmp.Or(os.NewSyscallError("fsync", fsx.Fsync(fd)), flush.Directory(dir)); err != nil {
		_ = on.Remove(at, false) // failing that, the next run writes the file again
	}
	return err
}

// WidenNote makes a note count for whichever file has the name.
func WidenNote(on disk.Disk, dir int, name string) error {
	fd, err := on.OpenToWrite(fsx.At(dir, fsx.TornName(name)), unix.O_WRONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer fsx.Close(fd)
	return fsx.File(fd).Truncate(int64(len(name)))
}

// Verdict is what a note says of the file that has its name now.
type Verdict int

// The verdicts.
const (
	Torn      Verdict = iota
	Gone              // the torn file is there no more
	Rewritten         // it seems to be somebody's own, though only times say so
)

// ReadNote returns the name of a note's file, if that can be learned, and what has become of the file.
func ReadNote(dir int, own string, kind fsx.Filesystem) (of string, verdict Verdict) {
	fields := readFields(dir, own)
	if of = fields[0]; fsx.TornName(of) != own { // it was made on a full disk
		of = ""
		for other, err := range fsx.Names(dir, ".", false) {
			if err != nil {
				return "", Torn
			}
			if fsx.TornName(other) == own {
				of = other
			}
		}
	}
	file := fsx.At(dir, of)
	namesInodes := len(fields) >= 3 && fields[1] != ""
	isCopy := namesInodes && fields[1] != inodeOf(fsx.At(dir, own))
	st, err := file.Describe()
	if of == "" || err == unix.ENOENT || namesInodes && !isCopy && inodeOf(file) != "" && fields[2] != inodeOf(file) {
		return of, Gone
	}
	if len(fields) != 4 || isCopy || err != nil {
		return of, Torn
	}
	made, badTime := strconv.ParseInt(fields[3], 10, 64)
	if note, err := fsx.At(dir, own).Describe(); err == nil && badTime == nil && wasRewritten(&st, &note, made, kind) {
		return of, Rewritten
	}
	return of, Torn
}
