package inventory

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/manifest"
	"ringsync/internal/core/dest"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// openOutput makes every check that can spare the user a wasted run. The caller closes the directory.
func (r *run) openOutput() (fsx.Ref, error) {
	path := r.output
	if strings.HasSuffix(path, "/") {
		return fsx.Ref{}, problem.Entry("write manifest", path, unix.EISDIR)
	}
	above, name := operand.Split(path)
	dir, err := fsx.Open(unix.AT_FDCWD, above, unix.O_RDONLY|unix.O_DIRECTORY, 0, true)
	if err != nil {
		return fsx.Ref{}, problem.Entry("write manifest in", above, err)
	}
	at := fsx.At(dir, name)
	err = r.readEarlier(at)
	if denied := unix.Faccessat(dir, ".", unix.W_OK, 0); err == nil && denied != nil {
		err = problem.Entry("write manifest in", above, denied)
	}
	if err != nil {
		fsx.Close(dir)
		return fsx.Ref{}, err
	}
	if manifest.IsMisnamed(path, r.req.Hash) {
		r.log.Warn(&problem.Problem{Code: problem.ManifestMisnamed, Path: path, Other: r.req.Hash.String()})
	}
	dest.SweepBeside(at)
	return at, nil
}

func (r *run) readEarlier(at fsx.Ref) error {
	path, tree, earlier := r.output, r.env.Pair, &r.earlier
	st, err := at.Describe()
	switch {
	case err == unix.ENOENT:
		return nil
	case err != nil:
		return problem.Entry("read manifest", path, err)
	case !st.IsFile():
		return problem.At(problem.OutputNotAManifest, path)
	}
	if input, err := fsx.Path(tree.Src(tree.SrcName)).Describe(); err == nil && input.ID == st.ID {
		return problem.At(problem.OutputIsInput, path)
	}
	root, err := operand.Real(tree.SrcDir)
	if err != nil {
		return err
	}
	if err := manifest.CheckReplaceable(at, path, r.req.Hash, r.req.HashIsChosen); err != nil {
		return err
	}
	fd, _, err := fsx.OpenContent(at.FD, at.Name, false)
	if err == nil {
		err = earlier.Read(os.NewFile(uintptr(fd), path), st, root)
	}
	if err != nil {
		return problem.Entry("read manifest", path, err)
	}
	r.self = st.ID
	return nil
}

// save publishes only a complete manifest: one that lacked the failed files would lose their records.
func (r *run) save(at fsx.Ref) {
	if r.summary().Failed > 0 {
		r.log.Warn(problem.At(problem.ManifestNotWritten, r.output))
		return
	}
	if other := r.otherHash.Load(); other != nil && !r.req.HashIsChosen {
		r.log.Fail(&problem.Problem{Code: problem.HashNotChosen, Path: r.output, Other: other.String()})
		return
	}
	if err := r.settleRecords(); err != nil {
		r.log.Fail(err)
		return
	}
	err := r.checkUntouched(at)
	if err == nil {
		err = dest.SaveManifest(at, &r.lines, &r.earlier, r.whoReaches())
	}
	if err != nil {
		r.log.Fail(problem.Entry("write manifest", r.output, err))
	}
}

// whoReaches returns who may enter the tree, of those who can reach the manifest.
func (r *run) whoReaches() meta.Audience {
	tree, _ := operand.Real(r.env.Pair.SrcDir) // both have been opened
	output, _ := operand.Real(r.output)
	return operand.WhoReaches(tree, output)
}

// checkUntouched keeps a file that has taken the manifest's name during a long run.
func (r *run) checkUntouched(at fsx.Ref) error {
	now, err := at.Describe()
	if err == nil && (now.ID != r.earlier.Stat.ID || now.Mtime != r.earlier.Stat.Mtime) {
		return problem.OutputChanged
	}
	return nil
}

// settleRecords deals with the earlier lines whose files this run has not met. A file
// that is still there keeps its line, or a run over one folder would lose the rest.
func (r *run) settleRecords() error {
	root, err := fsx.OpenRoot(r.env.Pair.SrcDir)
	if err != nil {
		return problem.Entry("open source", r.env.Pair.SrcDir, err)
	}
	defer fsx.Close(root)
	kept := problem.Problem{Code: problem.RecordsKept, Path: r.output}
	gone := problem.Problem{Code: problem.RecordsGone, Path: r.output}
	err = r.earlier.EachLeft(func(path string, record *manifest.Record) {
		warning := &gone
		if r.mayStillHave(root, path) {
			warning = &kept
			r.lines.Add(manifest.Entry{Path: path, Sum: record.Sum, Hashes: record.Hashes})
		}
		warning.Count++
		if warning.Count == 1 {
			warning.Other = path
		}
	})
	if err != nil {
		return problem.Entry("read manifest", r.output, err)
	}
	if gone.Count > 0 && gone.Count == int64(r.earlier.Len()) {
		return &problem.Problem{Code: problem.ManifestUnrelated, Path: r.output, Other: r.env.Pair.SrcDir}
	}
	for _, warning := range []*problem.Problem{&kept, &gone} {
		if warning.Count > 0 {
			r.log.Warn(warning)
		}
	}
	return nil
}

func (r *run) mayStillHave(root int, path string) bool {
	if !filepath.IsLocal(path) {
		return false
	}
	above, name := operand.Split(path)
	follow := r.env.Select.FollowLinks
	dir, err := fsx.OpenLong(root, above, unix.O_PATH, follow)
	if err != nil {
		return !isGone(err)
	}
	defer fsx.Close(dir)
	st, err := fsx.Ref{FD: dir, Name: name, Follow: follow}.Describe()
	if err != nil {
		return !isGone(err)
	}
	return st.IsFile() && st.ID != r.self
}

func isGone(err error) bool { return problem.IsErrno(err, unix.ENOENT, unix.ENOTDIR, unix.ELOOP) }
