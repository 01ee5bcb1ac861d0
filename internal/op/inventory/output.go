package inventory

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/manifest"
	"ringsync/internal/core/dest"
	"ringsync/internal/core/preflight"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// Output is the file in which a manifest is saved. It knows nothing of the tree, which may be on another machine.
type Output struct {
	path string
	at   fsx.Ref
	// Earlier is what the file holds now, or nil if there is none. Stat describes that.
	Earlier *os.File
	Stat    meta.Stat
}

// OpenOutput makes every check that can spare the user a wasted run. within is as in job.Env, and
// input is the tree if that is known to be one file. Close must follow.
func OpenOutput(path string, req *request.Request, within string, input meta.ID, warn func(*problem.Problem)) (*Output, error) {
	if strings.HasSuffix(path, "/") {
		return nil, problem.Entry("write manifest", path, unix.EISDIR)
	}
	above, name := operand.Split(path)
	dir, err := fsx.Open(unix.AT_FDCWD, above, unix.O_RDONLY|unix.O_DIRECTORY, 0, true)
	if err != nil {
		return nil, problem.Entry("write manifest in", above, err)
	}
	o := &Output{path: path, at: fsx.At(dir, name)}
	if err = preflight.CheckOpen(within, dir, path); err == nil {
		err = o.openEarlier(req, input)
	}
	if denied := unix.Faccessat(dir, ".", unix.W_OK, 0); err == nil && denied != nil {
		err = problem.Entry("write manifest in", above, denied)
	}
	if err != nil {
		o.Close()
		return nil, err
	}
	if manifest.IsMisnamed(path, req.Hash) {
		warn(&problem.Problem{Code: problem.ManifestMisnamed, Path: path, Other: req.Hash.String()})
	}
	dest.SweepBeside(o.at)
	return o, nil
}

func (o *Output) openEarlier(req *request.Request, input meta.ID) error {
	st, err := o.at.Describe()
	switch {
	case err == unix.ENOENT:
		return nil
	case err != nil:
		return problem.Entry("read manifest", o.path, err)
	case !st.IsFile():
		return problem.At(problem.OutputNotAManifest, o.path)
	case st.ID == input:
		return problem.At(problem.OutputIsInput, o.path)
	}
	if err := manifest.CheckReplaceable(o.at, o.path, req.Hash, req.HashIsChosen); err != nil {
		return err
	}
	fd, _, err := fsx.OpenContent(o.at.FD, o.at.Name, false)
	if err != nil {
		return problem.Entry("read manifest", o.path, err)
	}
	o.Earlier, o.Stat = os.NewFile(uintptr(fd), o.path), st
	return nil
}

// Save publishes the lines, but keeps a file that has taken the name during a long run.
func (o *Output) Save(lines *manifest.Sorted) error {
	now, err := o.at.Describe()
	if err == nil && (now.ID != o.Stat.ID || now.Mtime != o.Stat.Mtime) {
		err = problem.OutputChanged
	} else {
		err = dest.SaveManifest(o.at, lines, &manifest.Earlier{Stat: o.Stat})
	}
	if err != nil {
		return problem.Entry("write manifest", o.path, err)
	}
	return nil
}

// Close frees the file and its directory.
func (o *Output) Close() {
	if o.Earlier != nil {
		_ = o.Earlier.Close()
	}
	fsx.Close(o.at.FD)
}
