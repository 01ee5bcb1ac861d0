package mirror

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/text"
)

// sourceFailed reports an entry that could not be read. One that is gone is no failure.
func (w *worker) sourceFailed(op string, source int, path string, err error) {
	spelled := w.pair.Src(path)
	if source > 0 {
		spelled = fsx.Under(w.selection.Merge[source-1].Root, path)
	}
	if errors.Is(err, fs.ErrNotExist) && path != "." {
		w.vanished(spelled)
		return
	}
	w.sourceUnread.Store(true)
	w.fail(fsx.PathError(op, spelled, err))
}

// destFailed reports an entry that could not be written, and stops the run if
// all the others would fail alike.
func (w *worker) destFailed(op string, d *directory, name string, err error) {
	failure := fsx.PathError(op, fsx.Under(w.pair.DstDir, d.pathOf(name)), err)
	if w.opts.DryRun && errors.Is(err, unix.EACCES) {
		w.count(func(s *Summary) { s.unseen = fsx.Under(w.pair.DstDir, d.path()) })
	}
	switch {
	case w.stopped():
	case isAnyOf(err, unix.ENOSPC, unix.EDQUOT), w.meansFull(err):
		w.stop(fmt.Errorf("%w; the destination is full, so the run stops: free some space and run it again", failure))
	case (isOutage(err) || errors.Is(err, unix.EPERM)) && w.destIsDown():
		w.stop(fmt.Errorf("%w; %s has gone or takes no more writes, so the run stops", failure, text.Quote(w.pair.DstDir)))
	case errors.Is(err, unix.EFBIG):
		w.fail(fmt.Errorf("%w; it is more than this filesystem, or ulimit -f, allows in one file", failure))
	case d.mayFold && isNameRefusal(err) && !isPortableName(name):
		w.fail(fmt.Errorf(`%w; the filesystem probably does not allow this name (FAT, exFAT and SMB forbid " * : < > ? \ | and need UTF-8)`, failure))
	default:
		w.fail(failure)
	}
}

func isAnyOf(err error, errnos ...unix.Errno) bool {
	var errno unix.Errno
	return errors.As(err, &errno) && slices.Contains(errnos, errno)
}

func isOutage(err error) bool {
	return isAnyOf(err, unix.EIO, unix.EROFS, unix.ENOENT, unix.ENOTCONN, unix.ECONNABORTED, unix.ESTALE,
		unix.ENODEV, unix.ENXIO, unix.ESHUTDOWN, unix.EHOSTDOWN, unix.EUCLEAN)
}

// destIsDown tells one bad entry from a dead destination, by making a file in its root.
func (w *worker) destIsDown() bool {
	if w.opts.DryRun {
		return false
	}
	if st, err := fsx.FD(w.destFD).Stat(); err != nil || st.Nlink == 0 {
		return true
	}
	if w.root.fs == nil || w.root.holds.Load() == 0 { // a file made now would spoil its mtime
		return false
	}
	return isOutage(w.withScratchFile(w.root, func(fsx.Ref) error { return nil }))
}

func isNameRefusal(err error) bool {
	return isAnyOf(err, unix.ENOENT, unix.EINVAL, unix.EILSEQ, unix.EPERM, unix.EIO)
}

func isPortableName(name string) bool {
	return utf8.ValidString(name) && !strings.HasSuffix(name, ".") && !strings.HasSuffix(name, " ") &&
		!strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || strings.ContainsRune(`"*:<>?\|`, r) })
}

func isUnsupported(err error) bool { return isAnyOf(err, unix.EPERM, unix.EOPNOTSUPP, unix.ENOSYS) }

// checkStillThere catches a destination that was renamed or unmounted under
// the run, which has gone on writing to it through its descriptors.
func (w *worker) checkStillThere() {
	if w.opts.DryRun {
		return
	}
	held, heldErr := fsx.FD(w.destFD).Stat()
	named, err := fsx.Ref{FD: unix.AT_FDCWD, Name: w.pair.DstDir, Follow: true}.Stat()
	if err == unix.ENOENT || err == nil && heldErr == nil && fsx.IDOf(&held) != fsx.IDOf(&named) {
		w.stop(fmt.Errorf("%s was moved, removed or unmounted during the run", text.Quote(w.pair.DstDir)))
	}
}
