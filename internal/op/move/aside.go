package move

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
)

// A network or union mount can show one file at both paths, under two numbers. So an entry
// that is in doubt is renamed first, and the other half looks for its new name among the copies.

var (
	errSameFile = errors.New("the destination shows this very file through another mount, so it stays")
	errOverdue  = errors.New("the destination did not answer in time, so it stays")
)

const (
	// mostAside share a round trip. A kill would leave them under their other names.
	mostAside = 64
	// longestAside is less than a client waits for a silent link, so that its next login finds the names as they were.
	longestAside = 10 * time.Second
)

type setAside struct {
	tree int
	name string
}

// unlink removes an entry, unless it has to be set aside.
func (s *Source) unlink(o *event.Order, at fsx.Ref) (event.Fate, error) {
	// A union removes the name from all its parts, and the destination may be one.
	isUnion := s.kind.MayShowOthers() && s.kind.MayBeUnion() && !isOnDisk(s.fd)
	if inDoubt := isUnion || o.WasThere && (!s.kind.IsNative() || !o.OnNative); o.Beside || !inDoubt {
		return event.Removed, at.Unlink(o.Type == meta.Directory)
	}
	aside := fsx.At(at.FD, asideName(at.Name))
	err := at.RenameTo(aside, false) // overlayfs refuses it for a lower directory
	if err == nil {
		s.aside[o.Path] = setAside{s.tree, aside.Name}
	}
	return event.SetAside, err
}

// asideName is fresh, so no cache knows of it, and it is none that a sync would clear away.
func asideName(name string) string {
	const roomForName = 100
	aside := ".ringsync-moving-" + rand.Text()
	if len(name) > roomForName {
		return aside
	}
	return aside + "-" + name
}

// waitsForAside is true of an entry whose removal depends on what its directory holds.
func (s *Source) waitsForAside(o *event.Order) bool {
	return len(s.aside) >= mostAside || len(s.aside) > 0 && (o.Type == meta.Directory || s.rules.has(o.Path))
}

// settle discards an entry that was set aside, or puts it back.
func (s *Source) settle(o *event.Order, at fsx.Ref) (event.Fate, error) {
	held, found := s.aside[o.Path]
	if !found {
		return event.Stays, errOverdue
	}
	delete(s.aside, o.Path)
	aside, why := fsx.At(at.FD, held.name), errSameFile
	if o.Step == event.Discard {
		if why = discard(o, aside); why == nil {
			return event.Removed, nil
		}
	}
	if err := aside.RenameTo(at, false); err != nil {
		return event.Stays, fmt.Errorf("it is left as %s: %s", text.Quote(held.name), err.Error())
	}
	return event.Stays, why
}

func discard(o *event.Order, aside fsx.Ref) error {
	if o.Type == meta.Directory {
		return aside.Unlink(true)
	}
	now, err := aside.DescribeAfresh()
	switch {
	case err != nil:
		return err
	case !looksAlike(o, &now):
		return errChanged
	}
	return aside.Unlink(false)
}

// watchAside sees to it that a link which falls silent leaves nothing aside.
func (s *Source) watchAside() {
	if s.overdue != nil {
		s.overdue.Stop()
	}
	if len(s.aside) > 0 {
		s.overdue = time.AfterFunc(longestAside, s.putAllBack)
	}
}

func (s *Source) putAllBack() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for entry, held := range s.aside {
		if at, err := s.reach(held.tree, entry); err == nil {
			_ = fsx.At(at.FD, held.name).RenameTo(at, false) // nobody is left to tell, and the file is whole
		}
	}
	clear(s.aside)
	s.watchAside()
}

// isOnDisk reports a FUSE filesystem that has a device of its own, as for a card.
func isOnDisk(dir int) bool { return strings.HasPrefix(fsx.TypeOf(dir), "fuseblk") }
