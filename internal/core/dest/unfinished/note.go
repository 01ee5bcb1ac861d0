package unfinished

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/disk"
	"ringsync/internal/core/dest/flush"
	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// A note holds the name of its torn file. Where inodes can be told apart for good, it also says which
// inode that is, so that it is not held against a later file of the name. It names its own inode too: in
// a copy of the directory both are others, and then the name alone must count.

func noteText(name string, note, file fsx.Ref, kind fsx.Filesystem) string {
	own, torn := inodeOf(note), inodeOf(file)
	if !kind.IsNative() && kind != unix.OVERLAYFS_SUPER_MAGIC || own == "" || torn == "" {
		return name
	}
	return name + "\x00" + own + "\x00" + torn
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

// ReadNote returns the name of a note's file, if that can be learned, and whether the file is gone.
func ReadNote(dir int, own string) (of string, isGone bool) {
	fields := readFields(dir, own)
	if of = fields[0]; fsx.TornName(of) != own { // it was made on a full disk
		of = ""
		for other, err := range fsx.Names(dir, ".", false) {
			if err != nil {
				return "", false
			}
			if fsx.TornName(other) == own {
				of = other
			}
		}
	}
	file := fsx.At(dir, of)
	isOther := len(fields) == 3 && fields[1] == inodeOf(fsx.At(dir, own)) && inodeOf(file) != "" && fields[2] != inodeOf(file)
	_, err := file.Stat()
	return of, of == "" || err == unix.ENOENT || isOther
}
