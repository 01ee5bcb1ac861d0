package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/digest"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
)

var (
	errChanged    = errors.New("it changed after it was copied, so it stays")
	errWritten    = errors.New("a program has it open for writing, so it stays")
	errStillRules = errors.New("it selects what is left")
)

// arrival is as much of an event.Arrival as removing needs, since one is kept for every entry.
type arrival struct {
	path             string
	id               meta.ID
	size             int64
	mtime, ctime     meta.Time
	copyMtime        meta.Time
	kind             meta.Type
	wasThere, inView bool
	knowsXattrs      bool
	xattrs           []string   // the names that the copy has
	proof            *plan.Hash // of the copy; nil if this run wrote it
}

func newArrival(a *event.Arrival) arrival {
	st := &a.Stat
	return arrival{a.Path, st.ID, st.Size, st.Mtime, st.Ctime, a.CopyMtime, st.Type(), a.WasThere, a.InView, a.KnowsXattrs, a.Xattrs, a.Proof}
}

// isStill reports whether an entry is what was copied. Removing one of an inode's names
// changes its ctime, and only a native filesystem keeps the numbers of its inodes.
func (a *arrival) isStill(now *meta.Stat, lostName, isNative bool) bool {
	return now.Type() == a.kind && now.Size == a.size && now.Mtime == a.mtime && (now.Ctime == a.ctime || lostName) && (now.ID == a.id || !isNative)
}

// remover takes entries out of one directory of the source at a time.
type remover struct {
	*mover
	dir    string
	fd     int
	kind   fsx.Filesystem
	hasher digest.Reader
}

// removeArrived goes in an order that puts each directory after all that it holds, and files of rules last in theirs.
func (m *mover) removeArrived(ctx context.Context) {
	defer m.env.Sink.Meter.Enter(event.Deleting)()
	order := func(a *arrival) string {
		if dir, _ := path.Split(a.path); m.isRuleFile(a.path) {
			return dir
		}
		return a.path
	}
	slices.SortFunc(m.arrived, func(a, b arrival) int { return strings.Compare(order(&b), order(&a)) })
	r := &remover{mover: m, fd: -1, hasher: digest.Reader{Hash: digest.Proof}}
	defer r.hasher.Close()
	defer r.leaveDir()
	for i := 0; i < len(m.arrived) && ctx.Err() == nil; i++ {
		a := &m.arrived[i]
		switch {
		case a.path == ".", m.req.Write.DryRun && a.kind == meta.Directory: // which may hold more than was selected
		case m.req.Write.DryRun:
			r.foresee(a)
		default:
			switch err := r.remove(ctx, a); {
			case err == nil:
				m.noteGone(a.path, a.kind, a.size, false)
			case err == unix.ENOENT, errors.Is(err, errStillRules), a.kind == meta.Directory && problem.IsErrno(err, unix.ENOTEMPTY, unix.EEXIST, unix.EBUSY):
			default:
				m.fail(problem.Entry("remove", m.pair.Src(a.path), err))
			}
		}
	}
}

// foresee stands for remove in a dry run.
func (r *remover) foresee(a *arrival) {
	isRenamed := r.renames && !a.wasThere
	if !isRenamed && a.knowsXattrs && r.enterDir(path.Dir(a.path)) == nil {
		if err := r.checkXattrs(a, fsx.At(r.fd, path.Base(a.path))); err != nil {
			r.fail(problem.Entry("remove", r.pair.Src(a.path), err))
			return
		}
	}
	r.noteGone(a.path, a.kind, a.size, isRenamed)
}

// checkXattrs refuses to remove the only entry that has an attribute or an ACL.
func (r *remover) checkXattrs(a *arrival, at fsx.Ref) error {
	if !r.guardsXattrs {
		return nil
	}
	xattrs, err := at.Xattrs()
	for _, attr := range xattrs {
		isSystems := attr.IsOptional() || attr.IsGivenBySystem() && attr.Aspect() != meta.ACL
		if !isSystems && !slices.Contains(a.xattrs, attr.Name) {
			return fmt.Errorf("its copy cannot have the attribute %s, so it stays; --drop-xattrs moves it without", text.Quote(attr.Name))
		}
	}
	return err
}

// compareWithCopy does not rest on the sync's own comparison, by time or by a hash that can be made to collide.
func (r *remover) compareWithCopy(ctx context.Context, a *arrival, at fsx.Ref) error {
	if a.proof == nil {
		return nil
	}
	sum, _, err := r.hasher.Named(ctx, at, false)
	if err == nil && sum != *a.proof {
		return errOtherContent
	}
	return err
}

func (r *remover) enterDir(dir string) (err error) {
	if r.fd >= 0 && r.dir == dir {
		return nil
	}
	r.leaveDir()
	fd, err := r.source.Open(dir, unix.O_PATH)
	if err == nil {
		r.dir, r.fd, r.kind = dir, fd, fsx.FilesystemOf(fd)
	}
	return err
}

func (r *remover) leaveDir() {
	if r.fd >= 0 {
		fsx.Close(r.fd)
	}
	r.fd = -1
}

func (r *remover) remove(ctx context.Context, a *arrival) error {
	if err := r.enterDir(path.Dir(a.path)); err != nil {
		return err
	}
	at := fsx.At(r.fd, path.Base(a.path))
	if a.kind == meta.Directory {
		return r.removeDirectory(a, at)
	}
	if r.isRuleFile(a.path) && r.holdsMoreThanRules() {
		return errStillRules
	}
	isWritten := func() bool { return false }
	if a.kind == meta.File && r.kind.IsNative() {
		var release func()
		isWritten, release = watchForWriters(at)
		defer release()
	}
	differs := cmp.Or(r.checkXattrs(a, at), r.compareWithCopy(ctx, a, at))
	now, err := at.DescribeAfresh()
	switch {
	case err != nil:
		return err
	case !a.isStill(&now, r.lostName[a.id], r.kind.IsNative()):
		return fmt.Errorf("%w%s", errChanged, r.afterChange)
	case differs != nil:
		return differs
	case isWritten():
		return errWritten
	}
	if now.Links > 1 {
		r.lostName[a.id] = true
	}
	return r.unlink(a, at)
}

// isRuleFile reports a file that selects entries. It stays while anything beside it does, for the next run.
func (m *mover) isRuleFile(entry string) bool {
	name, chosen := path.Base(entry), &m.req.Select
	return !m.pair.IsFile() && (chosen.Git && name == ".gitignore" || chosen.Caches && name == "CACHEDIR.TAG")
}

func (r *remover) holdsMoreThanRules() bool {
	for name, err := range fsx.Names(r.fd, ".", false) {
		if err != nil || !r.isRuleFile(name) {
			return true
		}
	}
	return false
}

func (r *remover) removeDirectory(a *arrival, at fsx.Ref) error {
	if fsx.IsLostAndFound(at.FD, at.Name) {
		return unix.EBUSY
	}
	if !fsx.IsEmpty(at.FD, at.Name) { // which rmdir would not say if it lacked the right
		return unix.ENOTEMPTY
	}
	if err := r.checkXattrs(a, at); err != nil {
		return err
	}
	err := r.unlink(a, at)
	if errors.Is(err, errUnproven) || errors.Is(err, errSameFile) { // it holds nothing, so it may stay in silence
		return unix.EBUSY
	}
	return err
}

// watchForWriters takes a lease, which the kernel refuses while the file is open for writing, and ends
// when someone opens it so. Only the owner and root can; for others, no writer is ever seen.
func watchForWriters(at fsx.Ref) (isWritten func() bool, release func()) {
	fd, _, err := fsx.OpenContent(at.FD, at.Name, false)
	if err != nil {
		return func() bool { return false }, func() {}
	}
	_, refusal := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	return func() bool {
		lease, err := unix.FcntlInt(uintptr(fd), unix.F_GETLEASE, 0)
		return refusal == unix.EAGAIN || refusal == nil && err == nil && lease != unix.F_RDLCK
	}, func() { fsx.Close(fd) }
}
