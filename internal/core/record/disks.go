package record

import (
	"io"
	"os"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// Disks is where this machine's runs have seen disks mounted. It is one file for all trees,
// so that it also speaks for a destination that is new, such as a dated one.
type Disks struct {
	List []Disk `cbor:"disks"`

	isInTrees func(realPath string) bool
}

// Disk is a mount point. Which disk was there is not kept, since several may take turns.
type Disk struct {
	Point []byte `cbor:"point"`
	// Trees is hashes of the real paths of the last trees that it held, or lay in.
	Trees []uint64 `cbor:"trees"`
	// IsGone says that the user has given it up, and that nothing has been seen there since.
	IsGone bool `cbor:"gone"`
}

const (
	disksHeading = "ringsync disks 1\n"
	// Past these, the oldest are forgotten.
	mostDisks, mostTrees = 4096, 64
	largestDisksFile     = 32 << 20
)

// WasSeenWith reports a tree, by its real path, whose runs have had the disk.
func (d *Disk) WasSeenWith(tree string) bool { return slices.Contains(d.Trees, xxh3.HashString(tree)) }

// ReadDisks changes nothing. isInTrees is as in Begin.
func ReadDisks(isInTrees func(realPath string) bool) *Disks {
	d := &Disks{isInTrees: isInTrees}
	if open := openDisks(existingDir(isInTrees), unix.O_RDONLY, unix.LOCK_SH); open != nil {
		defer open.Close()
		d.read(open)
	}
	return d
}

// Note stores the mount points that a tree has now, and those that are given up. It writes only if that is news.
func (d *Disks) Note(tree string, mounted, gone []string) {
	if !d.add(tree, mounted, gone) {
		return
	}
	open := openDisks(madeDir(d.isInTrees), unix.O_RDWR|unix.O_CREAT, unix.LOCK_EX)
	if open == nil {
		return
	}
	defer open.Close()
	d.read(open) // another run may have added to it
	d.add(tree, mounted, gone)
	if _, err := open.Seek(0, io.SeekStart); err == nil {
		_, _ = open.Write(frame(disksHeading, d))
	}
}

func (d *Disks) add(tree string, mounted, gone []string) (isNews bool) {
	at := func(point string) *Disk {
		i := slices.IndexFunc(d.List, func(disk Disk) bool { return string(disk.Point) == point })
		if i < 0 {
			i, d.List = len(d.List), append(d.List, Disk{Point: []byte(point)})
		}
		return &d.List[i]
	}
	for _, point := range gone {
		disk := at(point)
		disk.IsGone, disk.Trees, isNews = true, nil, true
	}
	for _, point := range mounted {
		if disk := at(point); !disk.WasSeenWith(tree) {
			disk.IsGone, disk.Trees, isNews = false, lastOf(append(disk.Trees, xxh3.HashString(tree)), mostTrees), true
		}
	}
	d.List = lastOf(d.List, mostDisks)
	return isNews
}

func lastOf[T any](items []T, most int) []T { return items[max(len(items)-most, 0):] }

func (d *Disks) read(open *os.File) {
	data, _ := io.ReadAll(io.LimitReader(open, largestDisksFile))
	d.List = unframe[Disks](disksHeading, data).List
}

// openDisks returns nil on a failure. Machines that share a home have a file each.
func openDisks(dir string, flags, lock int) *os.File {
	if dir == "" {
		return nil
	}
	host, _ := os.Hostname()
	path := nameIn(dir, host, ".disks")
	fd, err := fsx.Open(unix.AT_FDCWD, path, flags, 0o600, false)
	if err != nil {
		return nil
	}
	_ = fsx.Retry(func() error { return unix.Flock(fd, lock) }) // without locks, the checksum still rejects a torn file
	return os.NewFile(uintptr(fd), path)
}
