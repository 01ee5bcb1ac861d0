package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"ringsync/internal/model/text"
	"ringsync/internal/remote/ssh"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// startLog checks where --log-file lies, protects it from the run, and opens it. A dry run writes none.
func (r *syncRun) startLog(c *cli.Context, term *terminal) error {
	if !c.IsSet("log-file") {
		return nil
	}
	log := &logFile{path: c.String("log-file"), term: term}
	kept, err := placeLog(log.path, r.ends, r.spec.Paths.Manifest)
	if err == nil && !r.spec.DryRun {
		err = log.open()
	}
	if errors.Is(err, fs.ErrNotExist) && slices.Contains(kept, filepath.Base(log.path)) { // it lies at the top of a DST that is yet to be made
		err = nil
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if err != nil {
		return fmt.Errorf("--log-file %s: %w", text.Quote(log.path), err)
	}
	r.spec.Keep = append(r.spec.Keep, kept...)
	if !r.spec.DryRun {
		term.log = log
	}
	return nil
}

// placeLog refuses a log that would change the source or be replaced. It returns the paths in DST that the log needs.
func placeLog(path string, e ends, manifest string) (kept []string, err error) {
	if host, rest, _ := ssh.Split(path); path == "" || path == "-" || host != nil && (startsAtTop(rest) || e.host != nil && host.Name == e.host.Name) {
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
	source, dest := e.here()
	if dest == "" && filepath.IsAbs(e.dest) { // the two machines may share the disk
		dest = e.dest
	}
	for _, step := range operand.Steps(path) {
		kept = append(kept, inside(dest, step)...)
	}
	inDest := inside(dest, realPath)
	switch {
	case len(inside(source, realPath)) > 0:
		return nil, errors.New("it lies in the source, which a run never changes")
	case len(inside(manifest, realPath)) > 0:
		return nil, errors.New("--manifest names the same file")
	case slices.Contains(inDest, "."), source != "" && slices.ContainsFunc(inDest, func(path string) bool { return isCopiedFrom(source, path) }):
		return nil, errors.New("the source has an entry that belongs there; choose another name")
	}
	return slices.DeleteFunc(kept, func(path string) bool { return path == "." }), nil
}

// isCopiedFrom reports whether the source has an entry for a path in DST.
func isCopiedFrom(source, path string) bool {
	if !operand.IsDirectory(source) {
		return filepath.Base(source) == path
	}
	_, err := os.Lstat(fsx.Under(source, path))
	return err == nil
}
