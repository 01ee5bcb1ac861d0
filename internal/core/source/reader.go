package source

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/content/digest"
	"ringsync/internal/content/patch"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

// reader is one goroutine's Reader of a local tree. It meets Learn at once, and
// hands Fetch to its engine.
type reader struct {
	ctx    context.Context
	local  *Local
	walker *walk.Walker[visited]
	onCopy func(bytes int)

	visiting   openDir // the walker's own, during Visit
	reopened   openDir // for requests that come after it
	opened     int     // the file that is being visited, if it is open already
	openedName string

	engine    engine.Engine // opened for the first fetch
	engineErr error
	copied    []*fetch // the engine has finished with these
	spare     []*fetch
	claims    int // its fetches that other runs may be waiting for

	kinds    fsx.Kinds
	hasher   digest.Reader
	scratch  []byte
	patcher  patch.Writer
	streamed *digest.Stream // what the Stream at hand has been given
}

// openDir is a source directory and its descriptor.
type openDir struct {
	dir  Dir
	tree int
	fd   int
}

func (d *openDir) holds(e *Entry) bool { return d.dir == e.Dir && d.tree == e.Tree }

// locate returns a reference to the entry, which is good until the next call.
func (r *reader) locate(e *Entry, afresh bool) (fsx.Ref, error) {
	if r.visiting.holds(e) {
		return r.local.refer(r.visiting.fd, e), nil
	}
	if afresh || !r.reopened.holds(e) {
		r.closeReopened()
		fd, err := r.walker.Reopen(e.Tree, e.Dir.Path())
		if err != nil {
			return fsx.Ref{}, os.NewSyscallError("stat", err)
		}
		r.reopened = openDir{e.Dir, e.Tree, fd}
	}
	return r.local.refer(r.reopened.fd, e), nil
}

func (r *reader) closeReopened() {
	if r.reopened.fd >= 0 {
		fsx.Close(r.reopened.fd)
	}
	r.reopened = openDir{fd: -1}
}

func (r *reader) Learn(req *Request) {
	req.Result = Result{Err: r.learn(req)}
	req.Done()
}

func (r *reader) learn(req *Request) error {
	ref, err := r.locate(&req.Entry, req.Refresh)
	if err != nil {
		return err
	}
	inode := &req.Inode
	if req.Refresh {
		st, err := ref.Describe()
		if err == nil && st.IsDir() {
			err = unix.EISDIR
		}
		if err != nil {
			return os.NewSyscallError("stat", err)
		}
		*inode = plan.Inode{Stat: st}
	}

	wanted := req.Want &^ inode.Known
	if wanted&plan.Xattrs != 0 {
		err = readXattrs(inode, ref)
	}
	if err == nil && wanted&plan.LinkTarget != 0 {
		inode.LinkTarget, err = ref.Readlink()
		err = os.NewSyscallError("readlink", err)
	}
	if err == nil && wanted&plan.Sum != 0 {
		err = r.hashOnce(inode, ref)
	}
	if err == nil {
		inode.Known |= wanted
	}
	return err
}

func readXattrs(inode *plan.Inode, ref fsx.Ref) (err error) {
	if inode.Xattrs, err = ref.Xattrs(); err != nil {
		return os.NewSyscallError("read xattrs of", err)
	}
	inode.Known |= plan.Xattrs
	return nil
}

// hash fails unless the file is, from start to end, what the inode describes.
func (r *reader) hash(inode *plan.Inode, ref fsx.Ref) error {
	fd, _, err := openFile(ref)
	if err != nil {
		return err
	}
	defer fsx.Close(fd)
	r.awaitWriters(fd, &inode.Stat, inode.Stat.Size >= largeFile)
	if inode.Sum, _, err = r.hasher.File(r.ctx, fd, r.local.opts.FromDevice); err != nil || r.local.opts.Transfer.AcceptChanges {
		return err
	}
	now, err := r.lookAgain(fd, &inode.Stat)
	if err == nil && !inode.Stat.Steady(&now) {
		return problem.Changing
	}
	return err
}

func openFile(ref fsx.Ref) (int, unix.Stat_t, error) {
	fd, st, err := fsx.OpenContent(ref.FD, ref.Name, ref.Follow)
	if err == unix.ELOOP || errors.Is(err, fsx.ErrNotRegular) { // something else has taken its place
		return -1, st, problem.Changing
	}
	return fd, st, os.NewSyscallError("open", err)
}

func (r *reader) pace(bytes int) {
	if pace := r.local.opts.Transfer.Pace; pace != nil {
		pace(bytes)
	}
	if r.onCopy != nil {
		r.onCopy(bytes)
	}
}

func (r *reader) Drain() {
	if r.engine != nil {
		r.engine.Drain()
	}
	r.finishCopied()
}

func (r *reader) Close() error {
	r.Drain()
	r.closeReopened()
	r.hasher.Close()
	if r.engine == nil {
		return nil
	}
	return r.engine.Close()
}
