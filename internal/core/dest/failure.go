package dest

import (
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// Fail reports an entry that could not be written, and stops the run if all
// the others would fail alike. With no name, the entry is the directory.
func (d *Dir) Fail(op string, name string, err error) {
	t, path := d.tree, d.Spell(name)
	misfit, isMisfit := errors.AsType[*noRoom](err)
	if isMisfit {
		err = &misfit.problem
	}
	isFull := problem.IsErrno(err, unix.ENOSPC, unix.EDQUOT)
	t.log.Count(func(s *event.Summary) {
		s.MayPass = s.MayPass || isFull || isOutage(err) || errors.Is(err, problem.BackupFailed) || errors.Is(err, problem.NameTaken)
		if t.disk.Pretends() && errors.Is(err, unix.EACCES) {
			s.Unseen = path
		}
	})

	failure := problem.Entry(op, path, err)
	explained := func(code problem.Code) error { return problem.Because(code, failure) }
	switch {
	case t.log.Stopped():
	case isFull && (!isMisfit || t.meansFull(misfit)):
		t.isFull.Store(true)
		t.log.Stop(explained(problem.DestFull))
	case (isOutage(err) || errors.Is(err, unix.EPERM)) && t.isDown():
		t.log.Stop(&problem.Problem{Code: problem.DestDown, Path: t.places.Root.Path, Err: failure})
	case errors.Is(err, unix.EFBIG):
		t.log.Fail(explained(problem.FileTooLarge))
	case d.mayFold && isNameRefusal(err) && !isPortableName(name):
		t.log.Fail(explained(problem.NameUnsupported))
	default:
		t.log.Fail(failure)
	}
}

// FailRoot reports that the root itself could not be used.
func (t *Tree) FailRoot(err error) { t.root.Fail("open", "", err) }

func isOutage(err error) bool {
	return problem.IsErrno(err, unix.EIO, unix.EROFS, unix.ENOENT, unix.ENOTCONN, unix.ECONNABORTED, unix.ESTALE,
		unix.ENODEV, unix.ENXIO, unix.ESHUTDOWN, unix.EHOSTDOWN, unix.EUCLEAN)
}

// isDown tells one bad entry from a dead destination, by making a file in its root.
func (t *Tree) isDown() bool {
	if t.rootFD < 0 {
		return false
	}
	if st, err := fsx.FD(t.rootFD).Stat(); err != nil || st.Nlink == 0 {
		return true
	}
	if t.root.holds.Load() == 0 { // a file made now would spoil its mtime
		return false
	}
	return isOutage(t.root.withScratchFile(func(fsx.Ref) error { return nil }))
}

func isNameRefusal(err error) bool {
	return problem.IsErrno(err, unix.ENOENT, unix.EINVAL, unix.EILSEQ, unix.EPERM, unix.EIO)
}

func isPortableName(name string) bool {
	return utf8.ValidString(name) && !strings.HasSuffix(name, ".") && !strings.HasSuffix(name, " ") &&
		!strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || strings.ContainsRune(`"*:<>?\|`, r) })
}
