package inventory

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/manifest"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// mayReplace reports lines that can take the earlier manifest's place. Those that lacked the failed files would lose their records.
func (r *run) mayReplace() bool {
	if r.summary().Failed > 0 {
		r.log.Warn(problem.At(problem.ManifestNotWritten, r.output))
		return false
	}
	if other := r.otherHash.Load(); other != nil && !r.req.HashIsChosen {
		r.log.Fail(&problem.Problem{Code: problem.HashNotChosen, Path: r.output, Other: other.String()})
		return false
	}
	err := r.settleRecords()
	if err != nil {
		r.log.Fail(err)
	}
	return err == nil
}

// settleRecords deals with the earlier lines whose files this run has not met. A file
// that is still there keeps its line, or a run over one folder would lose the rest.
func (r *run) settleRecords() error {
	root, err := fsx.OpenRoot(r.root)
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
