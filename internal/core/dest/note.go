package dest

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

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

func readNote(dir int, own string) (fields []string) {
	const longest = 4 << 10
	var text []byte
	if fd, _, err := fsx.OpenContent(dir, own, false); err == nil {
		note := os.NewFile(uintptr(fd), own)
		text, _ = io.ReadAll(io.LimitReader(note, longest))
		_ = note.Close()
	}
	return strings.Split(string(text), "\x00")
}

// findTorn takes note of a torn file, or removes the note if that file is gone.
func (w *Writer) findTorn(d *Dir, own string) {
	fields := readNote(d.fd, own)
	of := fields[0]
	if fsx.TornName(of) != own { // it was made on a full disk
		of = ""
		err := w.list(d.fd, func(other string) {
			if fsx.TornName(other) == own {
				of = other
			}
		})
		if err != nil {
			d.addUnfinished(own, "")
			return
		}
	}
	d.addUnfinished(own, of)
	file := fsx.At(d.fd, of)
	isOther := len(fields) == 3 && fields[1] == inodeOf(fsx.At(d.fd, own)) && inodeOf(file) != "" && fields[2] != inodeOf(file)
	if _, err := file.Stat(); of == "" || err == unix.ENOENT || isOther {
		w.removeUnfinished(d, own)
	}
}

// widenNote makes a note count for whichever file has the name.
func (f *File) widenNote() error {
	fd, err := fsx.Open(f.dirFD, fsx.TornName(f.name), unix.O_WRONLY|unix.O_NONBLOCK, 0, false)
	if err != nil {
		return err
	}
	defer fsx.Close(fd)
	return fsx.File(fd).Truncate(int64(len(f.name)))
}
