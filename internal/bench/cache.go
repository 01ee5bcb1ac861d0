package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

const dropCachesFile = "/proc/sys/vm/drop_caches"

// checkCold refuses cold runs that would not be cold.
func (s *session) checkCold() error {
	source := cmp.Or(s.Tree, s.scratch.dir)
	fd, err := fsx.OpenRoot(source)
	if err != nil {
		return problem.Entry("open", source, err)
	}
	defer fsx.Close(fd)
	if fsx.FilesystemOf(fd).IsMemory() {
		return fmt.Errorf("%s is in memory (tmpfs), so it cannot be cold (read from a disk); use a disk, or pass --mode warm", text.Quote(cmp.Or(s.Tree, s.ScratchIn)))
	}
	if s.DropCaches && unix.Access(dropCachesFile, unix.W_OK) != nil {
		return errors.New("--drop-caches needs root; without it, only the files being copied are removed from the cache")
	}
	return nil
}

func (s *session) coldMethod() string {
	if s.DropCaches {
		return "all of the machine's caches dropped"
	}
	return "file content evicted from the page cache; directories and inodes stay cached"
}

// prepare puts the caches in the same state before every run.
func (s *session) prepare(t tree, mode Mode, existing string) error {
	if err := s.scratch.flush(); err != nil { // or one contender would pay for another's writes
		return err
	}
	var err error
	switch {
	case !mode.isCold(): // checking the last copy has read the source
	case s.DropCaches:
		unix.Sync()
		err = os.WriteFile(dropCachesFile, []byte("3"), 0)
	default:
		if err = s.evict(t.path); existing != "" {
			err = cmp.Or(err, s.evict(existing))
		}
	}
	if !mode.needsCopy() {
		touchMemory(s.ctx, t.needs()+2*t.bytes)
	}
	return err
}

// unwrittenBytes is how much the other program has written in the mode Busy.
const unwrittenBytes = 1 << 30

// leaveUnwritten plays that program.
func (s *session) leaveUnwritten(path string) error {
	if err := s.scratch.checkRoom(unwrittenBytes); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	piece := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{2}).Read(piece)
	for written := 0; written < unwrittenBytes && err == nil; written += len(piece) {
		_, err = file.Write(piece)
		err = cmp.Or(err, s.ctx.Err())
	}
	return cmp.Or(err, file.Close())
}

func (s *session) evict(root string) error {
	return s.eachFile(root, func(fd int, _ int64) {
		_ = unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT) // only clean pages can go
		_ = unix.Fadvise(fd, 0, 0, unix.FADV_DONTNEED)
	})
}

// warm reads a tree into the cache, and its copy too if it has one.
func (s *session) warm(root, copied string) error {
	if copied != "" {
		return check(s.ctx, root, copied)
	}
	return s.eachFile(root, func(fd int, size int64) { _, _ = io.Copy(io.Discard, io.NewSectionReader(fsx.File(fd), 0, size)) })
}

func (s *session) eachFile(root string, use func(fd int, size int64)) error {
	return walk.Each(s.ctx, root, walk.Options{}, fsx.FitJobs(0, 2), func(path string, st *unix.Stat_t, _ error) {
		if st == nil || !fsx.IsRegular(st) {
			return
		}
		if fd, _, err := fsx.OpenContent(unix.AT_FDCWD, root+"/"+path, false); err == nil { // the copy will report the rest
			use(fd, st.Size)
			fsx.Close(fd)
		}
	})
}

// touchMemory uses and frees memory that the run is about to need. In a
// virtual machine the first touch of a page can cost more than the copy.
func touchMemory(ctx context.Context, bytes int64) {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return
	}
	size := min(bytes, int64(info.Freeram)*int64(info.Unit)/4, 4<<30)
	if limit, err := os.ReadFile("/sys/fs/cgroup/memory.max"); err == nil && string(limit) != "max\n" {
		return // the machine's free memory is not ours to use
	}
	const step = 64 << 20 // so that a signal is noticed
	for ; size > 0 && ctx.Err() == nil; size -= step {
		mem, err := unix.Mmap(-1, 0, int(min(size, step)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_POPULATE)
		if err != nil {
			return
		}
		defer func() { _ = unix.Munmap(mem) }() // not sooner, or the next step would get the same pages
	}
}
