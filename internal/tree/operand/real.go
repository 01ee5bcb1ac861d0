package operand

import (
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// Real returns the absolute path, free of symlinks, at which path lies or
// would lie if it were made. It is for comparing places, not for opening them.
func Real(path string) (string, error) {
	resolved, err := realExisting(path)
	dir, name := Split(path)
	if err == nil || err != unix.ENOENT || dir == path {
		if err != nil {
			err = &fs.PathError{Op: "resolve", Path: path, Err: err}
		}
		return resolved, err
	}
	if dir, err = Real(dir); err != nil {
		return "", err
	}
	// A ".." after a missing directory can lead back among existing ones.
	if resolved, err = realExisting(filepath.Join(dir, name)); err == nil {
		return resolved, nil
	}
	return filepath.Join(dir, name), nil
}

// realExisting asks the kernel, which can answer even where the user may not
// search the directories above the working directory.
func realExisting(path string) (string, error) {
	fd, err := fsx.Open(unix.AT_FDCWD, path, unix.O_PATH, 0, true)
	if err != nil {
		return "", err
	}
	defer fsx.Close(fd)
	if resolved, err := os.Readlink(fsx.ProcPath(fd)); err == nil {
		return resolved, nil
	}
	if !filepath.IsAbs(path) {
		cwd, err := unix.Getwd()
		if err != nil {
			return "", err
		}
		path = cwd + "/" + path
	}
	return filepath.EvalSymlinks(path)
}

// Inside returns the paths from outer down to inner, both real: none if
// inner lies elsewhere, "." if they are one, and several if bind mounts show
// it more than once. Existing directories are judged by device and inode.
func Inside(mounts fsx.Mounts, outer, inner string) []string {
	outerStat, outerErr := stat(outer)
	var paths []string
	for _, alias := range mounts.Aliases(inner) {
		for above := alias; ; above = filepath.Dir(above) {
			st, err := stat(above)
			if err == nil && outerErr == nil && fsx.IDOf(&st) == fsx.IDOf(&outerStat) || AreSpellings(above, outer) {
				path, _ := fsx.Within(above, alias)
				paths = append(paths, path)
				break
			}
			if above == filepath.Dir(above) {
				break
			}
		}
	}
	return paths
}

// Steps returns the real paths of all that a path depends on: where it leads, and its Symlinks.
func Steps(spelled string) (steps []string) {
	if end, err := Real(spelled); err == nil {
		steps = append(steps, end)
	}
	return append(steps, Symlinks(spelled)...)
}

// Symlinks returns the real paths of the symlinks that a path's spelling passes through.
func Symlinks(spelled string) (steps []string) {
	for path := spelled; path != "." && path != "/"; {
		dir, name := Split(path)
		if st, err := fsx.At(unix.AT_FDCWD, dir+"/"+name).Stat(); err == nil && fsx.IsSymlink(&st) {
			if above, err := Real(dir); err == nil {
				steps = append(steps, filepath.Join(above, name))
			}
		}
		path = dir
	}
	return steps
}
