// Package operand works out what SRC and DST mean, alike for sync and verify.
package operand

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

// Pair is two directories whose entries correspond. DstDir may not exist yet.
type Pair struct {
	SrcDir, DstDir string
	// SrcName and DstName are set if the source is one file in SrcDir.
	SrcName, DstName string
	// Renames says that DST named that file's copy, and not the directory for it.
	Renames bool
	// Tops is set for sources that each land under their own name. SrcDir holds the first.
	Tops *walk.Tops
}

func stat(path string) (unix.Stat_t, error) {
	if path == "" {
		return unix.Stat_t{}, unix.ENOENT
	}
	return fsx.Path(path).Stat()
}

// IsDirectory reports a directory, or a symlink to one.
func IsDirectory(path string) bool {
	st, err := stat(path)
	return err == nil && fsx.IsDir(&st)
}

// Split parts a path from its last component. Unlike filepath.Dir it does not
// clean the path, which would misread "symlink/..".
func Split(path string) (dir, name string) {
	dir, name = filepath.Split(trimSlashes(path))
	return trimSlashes(cmp.Or(dir, ".")), name
}

func trimSlashes(path string) string {
	return cmp.Or(strings.TrimRight(path, "/"), path[:min(len(path), 1)])
}

// Source resolves one operand that must exist: a directory, or a name in one.
func Source(path string) (dir, name string, err error) {
	path = trimSlashes(path)
	st, err := stat(path)
	switch {
	case err != nil:
		return "", "", &fs.PathError{Op: "open source", Path: path, Err: err}
	case fsx.IsDir(&st):
		return path, "", nil
	case !fsx.IsRegular(&st):
		return "", "", fmt.Errorf("source %s is a %s, not a file or directory", text.Quote(path), fsx.TypeName(&st))
	}
	return splitFollowing(path)
}

func splitFollowing(path string) (dir, name string, err error) {
	if st, err := fsx.At(unix.AT_FDCWD, path).Stat(); err == nil && fsx.IsSymlink(&st) {
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return "", "", err
		}
	}
	dir, name = Split(path)
	return dir, name, nil
}

// Resolve reads the two operands, following them if they are symlinks.
func Resolve(src, dst string) (Pair, error) { return ResolveFor(src, dst, walk.Options{}) }

// ResolveFor is Resolve for a selection that may have several sources.
func ResolveFor(src, dst string, selection walk.Options) (p Pair, err error) {
	p.Tops = selection.Tops
	if p.SrcDir, p.SrcName, err = SourceOf(src, selection); err != nil {
		return p, err
	}
	return p.Into(src, dst)
}

// Into completes a pair whose source is known, and is spelled src.
func (p Pair) Into(src, dst string) (Pair, error) {
	namesDirectory := strings.HasSuffix(dst, "/") || strings.HasSuffix(dst, "/.")
	if dst = trimSlashes(dst); dst == "" {
		return p, errors.New("the destination is an empty string")
	}
	st, err := stat(dst)
	exists := err == nil
	if err != nil && err != unix.ENOENT {
		return p, &fs.PathError{Op: "open destination", Path: dst, Err: err}
	}
	if link, err := os.Lstat(dst); err == nil && !exists && link.Mode()&fs.ModeSymlink != 0 {
		return p, fmt.Errorf("destination %s is a symlink to nothing; is a disk not mounted?", text.Quote(dst))
	}

	switch {
	case p.IsFile() && (exists && fsx.IsDir(&st) || !exists && namesDirectory):
		p.DstDir = dst
		_, p.DstName = Split(src)
	case exists && fsx.IsDir(&st), !exists && !p.IsFile():
		p.DstDir = dst
	case p.Tops != nil:
		return p, fmt.Errorf("destination %s is a %s, and only a directory can take sources under their own names; is the destination missing from the command?", text.Quote(dst), fsx.TypeName(&st))
	case p.IsFile() && namesDirectory:
		return p, &fs.PathError{Op: "open destination", Path: dst + "/", Err: unix.ENOTDIR}
	case !exists, p.IsFile() && fsx.IsRegular(&st):
		p.Renames = true
		p.DstDir, p.DstName, err = splitFollowing(dst)
		return p, err
	default:
		return p, fmt.Errorf("destination %s is a %s and the source is not; remove it or choose another", text.Quote(dst), fsx.TypeName(&st))
	}
	return p, nil
}

// IsFile reports whether the source is a single file.
func (p Pair) IsFile() bool { return p.SrcName != "" }

// Narrow limits a walk of SrcDir to the source.
func (p Pair) Narrow(opts walk.Options) (walk.Options, error) {
	if !p.IsFile() {
		return opts, nil
	}
	if opts.List != nil {
		return opts, errors.New("--files-from needs a directory as the source")
	}
	opts.List = &walk.List{}
	return opts, opts.List.Add(p.SrcName)
}

// Counterpart turns a path below SrcDir into the path below DstDir.
func (p Pair) Counterpart(path string) string {
	if p.IsFile() && path == p.SrcName {
		return p.DstName
	}
	return path
}

// Src spells a path below SrcDir for the user.
func (p Pair) Src(path string) string {
	if p.Tops != nil {
		return p.Tops.Path(path)
	}
	return fsx.Under(p.SrcDir, path)
}

// Dst spells the counterpart of a path below SrcDir for the user.
func (p Pair) Dst(path string) string { return fsx.Under(p.DstDir, p.Counterpart(path)) }
