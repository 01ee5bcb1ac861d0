package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
)

var (
	errChanged      = errors.New("it changed after it was copied, so it stays")
	errWritten      = errors.New("a program has it open for writing, so it stays")
	errOtherContent = errors.New("its copy has other content, so it stays")
	errNotAsked     = errors.New("its removal was not asked for, so it stays")
	errStillRules   = errors.New("it selects what is left")
)

func staysInSilence(o *event.Order, why error) bool {
	isNoLoss := problem.IsErrno(why, unix.ENOTEMPTY, unix.EEXIST, unix.EBUSY, unix.EXDEV) || errors.Is(why, errSameFile)
	return why == unix.ENOENT || errors.Is(why, errStillRules) || o.Type == meta.Directory && isNoLoss
}

// compare does not rest on the sync's own comparison, by time or by a hash that can be made to collide.
func (s *Source) compare(ctx context.Context, o *event.Order, at fsx.Ref) error {
	if s.dryRun || o.Proof == nil {
		return s.checkXattrs(o, at)
	}
	isWritten, release := s.watchForWriters(o, at)
	defer release()
	sum, err := s.hasher.Prove(ctx, at)
	if err == nil && sum != *o.Proof {
		err = errOtherContent
	}
	_, err = s.lastLook(o, at, err, isWritten)
	return err
}

func (s *Source) remove(o *event.Order, at fsx.Ref) (event.Fate, error) {
	if s.rules.has(o.Path) && s.holdsMoreThanRules() {
		return event.Stays, errStillRules
	}
	isWritten, release := s.watchForWriters(o, at)
	defer release()
	now, err := s.lastLook(o, at, s.checkXattrs(o, at), isWritten)
	if err != nil {
		return event.Stays, err
	}
	if now.Links > 1 {
		s.lostName[o.ID] = true
	}
	return s.unlink(o, at)
}

// lastLook returns the best reason for an entry to stay. A change explains why it differs from its copy.
func (s *Source) lastLook(o *event.Order, at fsx.Ref, differs error, isWritten func() bool) (meta.Stat, error) {
	now, err := at.DescribeAfresh()
	switch {
	case err != nil:
	case !s.isStill(o, &now) && s.isMove:
		err = fmt.Errorf("%w; --overwrite moves it again", errChanged)
	case !s.isStill(o, &now):
		err = errChanged
	case differs == nil && isWritten():
		err = errWritten
	}
	return now, cmp.Or(err, differs)
}

// isStill reports whether an entry is what was copied. Removing one of an inode's names
// changes its ctime, and only a native filesystem keeps the numbers of its inodes.
func (s *Source) isStill(o *event.Order, now *meta.Stat) bool {
	return looksAlike(o, now) && (now.Ctime == o.Ctime || s.lostName[o.ID]) && (now.ID == o.ID || !s.kind.IsNative())
}

func looksAlike(o *event.Order, now *meta.Stat) bool {
	return now.Type() == o.Type && now.Size == o.Size && now.Mtime == o.Mtime
}

// checkXattrs refuses to remove the only entry that has an attribute or an ACL.
func (s *Source) checkXattrs(o *event.Order, at fsx.Ref) error {
	if !s.guardsXattrs {
		return nil
	}
	xattrs, err := at.Xattrs()
	for _, attr := range xattrs {
		isSystems := attr.IsOptional() || attr.IsGivenBySystem() && attr.Aspect() != meta.ACL
		if !isSystems && !slices.Contains(o.Xattrs, attr.Name) {
			return fmt.Errorf("its copy cannot have the attribute %s, so it stays; --drop-xattrs moves it without", text.Quote(attr.Name))
		}
	}
	return err
}

func (s *Source) holdsMoreThanRules() bool {
	for name, err := range fsx.Names(s.fd, ".", false) {
		if err != nil || !s.rules.has(name) {
			return true
		}
	}
	return false
}

func (s *Source) removeDirectory(o *event.Order, at fsx.Ref) (event.Fate, error) {
	if fsx.IsLostAndFound(at.FD, at.Name) {
		return event.Stays, unix.EBUSY
	}
	if !fsx.IsEmpty(at.FD, at.Name) { // which rmdir would not say if it lacked the right
		return event.Stays, unix.ENOTEMPTY
	}
	if err := s.checkXattrs(o, at); err != nil {
		return event.Stays, err
	}
	return s.unlink(o, at)
}

// watchForWriters takes a lease, which the kernel refuses while the file is open for writing, and ends
// when someone opens it so. Only the owner and root can; for others, no writer is ever seen.
func (s *Source) watchForWriters(o *event.Order, at fsx.Ref) (isWritten func() bool, release func()) {
	isWritten, release = func() bool { return false }, func() {}
	if o.Type != meta.File || !s.kind.IsNative() {
		return isWritten, release
	}
	fd, _, err := fsx.OpenContent(at.FD, at.Name, false)
	if err != nil {
		return isWritten, release
	}
	_, refusal := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	return func() bool {
		lease, err := unix.FcntlInt(uintptr(fd), unix.F_GETLEASE, 0)
		return refusal == unix.EAGAIN || refusal == nil && err == nil && lease != unix.F_RDLCK
	}, func() { fsx.Close(fd) }
}
