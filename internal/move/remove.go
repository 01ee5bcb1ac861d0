package move

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/event"
	"ringsync/internal/fsx"
	"ringsync/internal/meta"
	"ringsync/internal/problem"
	"ringsync/internal/text"
)

var (
	errChanged  = errors.New("it changed after it was copied, so it stays")
	errWritten  = errors.New("a program has it open for writing, so it stays")
	errSameFile = errors.New("the destination shows this very file through another mount, so it stays")
	errUnproven = errors.New("the destination had it already, which could be this very file through a mount, so it stays")
)

func errNoCopy(why error) error { return fmt.Errorf("its copy cannot be found: %w", why) }

// arrival is as much of an event.Arrival as removing needs, since one is kept for every entry.
type arrival struct {
	path             string
	id               meta.ID
	size             int64
	mtime, ctime     meta.Time
	kind             meta.Type
	wasThere, inView bool
}

func newArrival(a *event.Arrival) arrival {
	st := &a.Stat
	return arrival{a.Path, st.ID, st.Size, st.Mtime, st.Ctime, st.Type(), a.WasThere, a.InView}
}

// isStill reports whether an entry is what was copied. Removing one of an inode's names
// changes its ctime, and only a native filesystem keeps the numbers of its inodes.
func (a *arrival) isStill(now *meta.Stat, lostName, isNative bool) bool {
	return now.Type() == a.kind && now.Size == a.size && now.Mtime == a.mtime && (now.Ctime == a.ctime || lostName) && (now.ID == a.id || !isNative)
}

// remover takes entries out of one directory of the source at a time.
type remover struct {
	*mover
	dir      string
	fd       int
	kind     fsx.Filesystem
	lostName map[meta.ID]bool
	buffer   []byte // for comparing
}

// removeArrived goes in an order that puts each directory after all that it holds.
func (m *mover) removeArrived(ctx context.Context) {
	defer m.opts.Env.Sink.Meter.Enter(event.Deleting)()
	slices.SortFunc(m.arrived, func(a, b arrival) int { return strings.Compare(b.path, a.path) })
	r := &remover{mover: m, fd: -1, lostName: map[meta.ID]bool{}}
	defer r.leaveDir()
	for i := 0; i < len(m.arrived) && ctx.Err() == nil; i++ {
		a := &m.arrived[i]
		switch {
		case a.path == ".", m.opts.Spec.DryRun && a.kind == meta.Directory: // which may hold more than was selected
		case m.opts.Spec.DryRun:
			m.noteGone(a.path, a.kind, a.size, m.renames && !a.wasThere)
		default:
			switch err := r.remove(ctx, a); {
			case err == nil:
				m.noteGone(a.path, a.kind, a.size, false)
			case err == unix.ENOENT, a.kind == meta.Directory && problem.IsErrno(err, unix.ENOTEMPTY, unix.EEXIST, unix.EBUSY):
			default:
				m.fail(problem.Entry("remove", m.pair.Src(a.path), err))
			}
		}
	}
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
	isWritten := func() bool { return false }
	if a.kind == meta.File && r.kind.IsNative() {
		var release func()
		isWritten, release = watchForWriters(at)
		defer release()
	}
	if err := r.compareWithCopy(ctx, a, at); err != nil {
		return err
	}
	now, err := at.DescribeAfresh()
	switch {
	case err != nil:
		return err
	case !a.isStill(&now, r.lostName[a.id], r.kind.IsNative()):
		return fmt.Errorf("%w%s", errChanged, r.afterChange)
	case isWritten():
		return errWritten
	}
	if now.Links > 1 {
		r.lostName[a.id] = true
	}
	return r.unlink(a, at)
}

func (r *remover) removeDirectory(a *arrival, at fsx.Ref) error {
	if fsx.IsLostAndFound(at.FD, at.Name) {
		return unix.EBUSY
	}
	if !fsx.IsEmpty(at.FD, at.Name) { // which rmdir would not say if it lacked the right
		return unix.ENOTEMPTY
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

// unlink first makes sure that a copy which was there already is another entry.
// A union or a network mount can show one file at both paths, under two numbers.
func (r *remover) unlink(a *arrival, at fsx.Ref) error {
	isDir := a.kind == meta.Directory
	switch {
	case !a.wasThere:
		return at.Unlink(isDir)
	case r.dest == nil && (a.inView || r.kind.MayShowOthers() && !isOnDisk(r.fd)):
		return errUnproven
	case r.dest == nil:
		return at.Unlink(isDir)
	}
	copies, err := fsx.OpenLong(int(r.dest.Fd()), r.dir, unix.O_PATH, false)
	if err != nil {
		return errNoCopy(err)
	}
	defer fsx.Close(copies)
	if r.kind.IsNative() && fsx.FilesystemOf(copies).IsNative() {
		return at.Unlink(isDir)
	}

	// No cache knows of a fresh name, and it is none that a sync would clear away.
	aside := fsx.At(at.FD, ".ringsync-moving-"+rand.Text())
	if err := at.RenameTo(aside, false); err != nil {
		return err
	}
	why := errSameFile
	if _, err := fsx.At(copies, aside.Name).Stat(); err == unix.ENOENT {
		if why = aside.Unlink(isDir); why == nil {
			return nil
		}
	}
	if err := aside.RenameTo(at, false); err != nil {
		return fmt.Errorf("it is left as %s: %w", text.Quote(aside.Name), err)
	}
	return why
}

// isOnDisk reports a FUSE filesystem that has a device of its own, as for a card.
func isOnDisk(dir int) bool { return strings.HasPrefix(fsx.TypeOf(dir), "fuseblk") }
