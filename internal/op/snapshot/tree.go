package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// This file reads the trees of snapshots. Its paths start at the directory that holds them all, and lead through no symlink.

// isAbsent also matches a path that something other than a directory cuts short.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || problem.IsErrno(err, unix.ENOTDIR, unix.ELOOP)
}

// isPlain must hold of a path that was read from a stored file.
func isPlain(p string) bool { return filepath.IsLocal(p) && path.Clean(p) == p }

func (s Snapshot) pathOf(entry string) string { return fsx.Under(s.Name(), entry) }

// cursor reaches entries for one goroutine. It keeps the last directory open.
type cursor struct {
	root int
	path string // of that directory; empty if there is none
	fd   int
}

// at returns a reference that is valid until the next call.
func (c *cursor) at(entry string) (fsx.Ref, error) {
	if dir := path.Dir(entry); dir != c.path {
		c.close()
		fd, err := fsx.OpenLong(c.root, dir, unix.O_PATH, false)
		if err != nil {
			return fsx.Ref{}, err
		}
		c.path, c.fd = dir, fd
	}
	return fsx.At(c.fd, path.Base(entry)), nil
}

func (c *cursor) look(entry string) (fsx.Ref, meta.Stat, error) {
	ref, err := c.at(entry)
	if err != nil {
		return ref, meta.Stat{}, err
	}
	st, err := ref.Describe()
	return ref, st, err
}

func (c *cursor) close() {
	if c.path != "" {
		fsx.Close(c.fd)
	}
	c.path = ""
}

// lookAt is for a single entry.
func lookAt(root int, entry string) (meta.Stat, error) {
	c := cursor{root: root}
	defer c.close()
	_, st, err := c.look(entry)
	return st, err
}

// eachBelow gives visit the entries below a directory of a snapshot, by their paths in it. It enters
// a directory if visit returns true. It holds only the directories that wait, and goes on after an error.
func eachBelow(ctx context.Context, root int, in Snapshot, top string, visit func(path string, isDir bool) bool) (first error) {
	dirs, buf := fsx.Subdirs{Root: root}, make([]byte, fsx.DirBufferSize)
	defer dirs.Close()
	for waiting := []string{top}; len(waiting) > 0 && ctx.Err() == nil; {
		last := len(waiting) - 1
		dir := waiting[last]
		waiting = slices.Delete(waiting, last, last+1)
		fd, err := dirs.OpenListing(in.pathOf(dir))
		if err == nil {
			err = fsx.ReadDir(ctx, fd, buf, func(entry fsx.Dirent) {
				if path, isDir := fsx.Join(dir, entry.Name), entry.IsDir(fd, false); visit(path, isDir) && isDir {
					waiting = append(waiting, path)
				}
			})
			fsx.Close(fd)
		}
		if first == nil && err != nil && !isAbsent(err) {
			first = &fs.PathError{Op: "list", Path: in.pathOf(dir), Err: err}
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return first
}
