package bench

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// tree is a source to copy.
type tree struct {
	name, path            string
	workload              string // empty for the user's own
	entries, files, bytes int64
}

func examine(ctx context.Context, name, path string) (tree, error) {
	t := tree{name: name}
	var err, unreadable error
	if t.path, err = operand.Real(path); err != nil {
		return t, err
	}
	var mu sync.Mutex
	err = walk.Each(ctx, t.path, walk.Options{}, fsx.FitJobs(0, 2), func(_ string, st *unix.Stat_t, err error) {
		mu.Lock()
		defer mu.Unlock()
		if t.entries++; err != nil {
			unreadable = err
		} else if fsx.IsRegular(st) {
			t.files++
			t.bytes += st.Size
		}
	})
	if err == nil {
		err = unreadable
	}
	return t, err
}

// needs is the room for one copy, holes filled in, as some peers do.
func (t tree) needs() int64 { return t.bytes + t.bytes/20 + t.entries*8192 }

// scratch is the only directory that a benchmark writes in.
type scratch struct {
	dir  string
	fd   int
	made int
}

func newScratch(parent, userTree string) (*scratch, error) {
	parent, err := operand.Real(parent)
	if err != nil {
		return nil, err
	}
	if userTree != "" {
		source, err := operand.Real(userTree)
		if err != nil {
			return nil, err
		}
		if len(operand.Inside(fsx.ReadMounts(), source, parent)) > 0 {
			return nil, fmt.Errorf("the scratch directory would lie inside %s; name another place with --scratch", text.Quote(userTree))
		}
	}
	s := &scratch{}
	if s.dir, err = os.MkdirTemp(parent, "ringsync-bench-"); err != nil {
		return nil, err
	}
	if s.fd, err = fsx.Open(unix.AT_FDCWD, s.dir, unix.O_RDONLY, 0, false); err != nil {
		_ = os.Remove(s.dir)
		return nil, problem.Entry("open", s.dir, err)
	}
	return s, nil
}

func (s *scratch) checkRoom(bytes int64) error {
	if free, _, ok := fsx.Space(s.fd); ok && free < bytes {
		return fmt.Errorf("%s has %d MiB free and the benchmark needs %d; name another place with --scratch",
			text.Quote(filepath.Dir(s.dir)), free>>20, bytes>>20+1)
	}
	return nil
}

// fresh returns a path that has not been used.
func (s *scratch) fresh() string {
	s.made++
	return filepath.Join(s.dir, strconv.Itoa(s.made))
}

func (s *scratch) flush() error { return os.NewSyscallError("syncfs", fsx.Syncfs(s.fd)) }

// freeCopy frees the room that a copy takes. While there are inodes to spare it
// only empties the files: ext4 without a journal avoids inodes freed in the
// last minutes, and searching past them would slow the next contender.
func (s *scratch) freeCopy(ctx context.Context, path string) {
	var st unix.Statfs_t
	if unix.Fstatfs(s.fd, &st) != nil || st.Type != unix.EXT4_SUPER_MAGIC || st.Ffree < st.Files/2 || st.Bavail < st.Blocks/8 {
		_ = removeAll(path) // remove reports what is left at the end
		return
	}
	_ = walk.Each(ctx, path, walk.Options{}, fsx.FitJobs(0, 2), func(file string, st *unix.Stat_t, _ error) {
		if st != nil && fsx.IsRegular(st) && os.Truncate(path+"/"+file, 0) != nil {
			_ = os.Remove(path + "/" + file)
		}
	})
}

func (s *scratch) remove(progress func(string)) {
	fsx.Close(s.fd)
	if err := removeAll(s.dir); err != nil {
		progress("could not remove the scratch directory: " + text.Error(err))
	}
}

// removeAll also removes copies of read-only directories.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}
