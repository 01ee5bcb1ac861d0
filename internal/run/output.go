package run

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// CheckOutput refuses a file of the caller's own, such as a log, that would change the source or be replaced
// by the run. It reports one at the top of a destination, which the run may be yet to make.
func CheckOutput(req request.Request, path string) (atTop bool, err error) {
	for i := range req.Dests {
		kept, err := placeOutput(new(forDest(req, i)), path)
		if err != nil {
			return false, err
		}
		atTop = atTop || slices.Contains(kept, request.Path(filepath.Base(path)))
	}
	return atTop, nil
}

// placeOutput returns the paths in the destination that an output needs.
func placeOutput(req *request.Request, path string) (kept []request.Path, err error) {
	at, _ := request.Parse(path)
	if path == "-" || at.IsFar() && (startsAtTop(at.Path) || at.Host.Name == req.Source().Host.Name || at.Host.Name == req.Dest().Host.Name) {
		return nil, errors.New("expected a file on this machine")
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // such as /dev/stderr
		return nil, nil
	}
	if st, err := fsx.Path(path).Describe(); err == nil && st.Links > 1 {
		return nil, errors.New("it has other hard links, which could be in the source or in a snapshot")
	}
	realPath, err := operand.Real(path)
	if err != nil {
		return nil, err
	}
	mounts := fsx.ReadMounts()
	inside := func(outer, inner string) []string {
		if realOuter, err := operand.Real(outer); outer != "" && err == nil {
			return operand.Inside(mounts, realOuter, inner)
		}
		return nil
	}
	var sources []string
	var dest string
	if !req.Source().IsFar() {
		sources = req.SourcePaths()
	}
	if there := string(req.Dest().Path); !req.Dest().IsFar() || filepath.IsAbs(there) { // the two machines may share the disk
		dest = there
	}
	for _, step := range operand.Steps(path) {
		for _, entry := range inside(dest, step) {
			if entry != "." {
				kept = append(kept, request.Path(entry))
			}
		}
	}
	inDest := inside(dest, realPath)
	switch {
	case slices.ContainsFunc(sources, func(source string) bool { return len(inside(source, realPath)) > 0 }):
		return nil, errors.New("it lies in the source, which a run never changes")
	case len(inside(string(req.Write.Manifest), realPath)) > 0:
		return nil, errors.New("--manifest names the same file")
	case slices.Contains(inDest, "."), slices.ContainsFunc(inDest, func(path string) bool {
		return slices.ContainsFunc(sources, func(source string) bool { return isCopiedFrom(source, path, req.Into) })
	}):
		return nil, errors.New("the source has an entry that belongs there; choose another name")
	}
	return kept, nil
}

// isCopiedFrom reports whether the source has an entry for a path in DST.
func isCopiedFrom(source, path string, underOwnName bool) bool {
	if underOwnName {
		name, rest, _ := strings.Cut(path, "/")
		if absolute, _ := filepath.Abs(source); filepath.Base(absolute) != name {
			return false
		}
		_, err := os.Lstat(filepath.Join(source, rest))
		return err == nil
	}
	if !operand.IsDirectory(source) {
		return filepath.Base(source) == path
	}
	_, err := os.Lstat(fsx.Under(source, path))
	return err == nil
}
