package protocol

import (
	"path"
	"slices"

	"github.com/zeebo/xxh3"

	"ringsync/internal/op/watch"
	"ringsync/internal/remote/wire"
	"ringsync/internal/tree/operand"
)

// Lookout is the part of a task that makes it a round of a watch whose source the server has. The server
// may send Away before its offer, and sends Sight before its result. Until the next task, it sends Changed.
type Lookout struct {
	Round watch.Round
	// Memory is that of the last Sight, for a server that is new.
	Memory watch.Memory
}

// Home is the absolute path at which the server's relative paths begin. It comes first in the first task that says Stay.
type Home struct{ Path string }

func (*Home) kind() byte { return kindHome }

func (m *Home) code(c *wire.Codec) {
	c.String(&m.Path)
	c.Require(path.IsAbs(m.Path), "its home is no absolute path")
}

// Away is the mount points that have gone, and whose copies must stay.
type Away struct{ Paths []string }

func (*Away) kind() byte { return kindAway }

func (m *Away) code(c *wire.Codec) {
	wire.List(c, &m.Paths, func(path *string) { codePath(c, path) })
}

// Sight is what the server has noticed in a round.
type Sight struct{ Sight watch.Sight }

func (*Sight) kind() byte { return kindSight }

func (m *Sight) code(c *wire.Codec) {
	s := &m.Sight
	codeWhole(c, s)
	s.Lacking = printable(c, s.Lacking)
	for i, sentence := range s.Warnings {
		s.Warnings[i] = printable(c, sentence)
	}
	c.Require(!slices.Contains(s.Warnings, ""), "a warning has no words")
}

// Changed is the directories in which something has happened.
type Changed struct{ Changes watch.Changes }

func (*Changed) kind() byte { return kindChanged }

func (m *Changed) code(c *wire.Codec) {
	codeWhole(c, &m.Changes)
	checkChanges(c, m.Changes)
}

// Bounded returns the whole tree in place of more directories than are worth a list.
func Bounded(changes watch.Changes) watch.Changes {
	const mostHeld = 1 << 20
	held := 0
	for dir := range changes.Dirs {
		held += HeldFor(dir)
	}
	if changes.All || held > mostHeld {
		return watch.Changes{All: true}
	}
	return changes
}

func checkChanges(c *wire.Codec, changes watch.Changes) {
	for dir := range changes.Dirs {
		c.Require(IsPath(dir), "a path is not plainly below the root")
	}
}

// Watching is what a watch tells a sync on its own machine: first its Terms, and after the round its Trees.
type Watching struct {
	Terms map[string]uint64
	Trees [2]operand.Identity
}

func (*Watching) kind() byte           { return kindWatching }
func (m *Watching) code(c *wire.Codec) { codeWhole(c, m) }

// Fingerprint is equal for two values that would cross alike.
func Fingerprint[T any](value *T) uint64 {
	c := wire.Writer(nil)
	codeWhole(c, value)
	return xxh3.Hash(c.Bytes())
}
