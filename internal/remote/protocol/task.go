package protocol

import (
	"cmp"
	"errors"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/text"
	"ringsync/internal/op"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
)

// Task is what the client wants. The operand that has a host is the server's. If both have one, the destination is.
type Task struct {
	request.Request
	// Listed says that the selection has a list, which has come ahead in Paths. Recursive is that list's.
	Listed, Recursive bool
	// What the client wants to be sent.
	Progress, Actions, Left bool
	// Stay keeps the server, and its lock on the destination, for further tasks.
	Stay bool
	// SameDest, unless it is zero, is the only directory that may be written to.
	SameDest meta.Signature
	// Kernel is the client's, as in an Offer. It tells whether Outputs and Self are on the server's machine.
	Kernel uint64
	// Self and Enclosed are as in op.Env. The text of that has come ahead. Clock is the client's, in nanoseconds.
	Self     meta.ID
	Enclosed *op.Enclosed
	Clock    int64
	// Lookout is set for a round of a watch, in the task of a server that sends.
	Lookout *Lookout

	// Unknown names a field that this release lacks. The task must then be refused.
	Unknown string `cbor:"-"`
}

// Pulls reports a task in which the server is the sender.
func (t *Task) Pulls() bool { return t.HasSender() && t.Source().IsFar() && !t.Dest().IsFar() }

// HasSender is false of a task with one tree, which the server does alone.
func (t *Task) HasSender() bool { return t.Op.HasSource() && t.Op.HasDest() }

// ServesSource reports a task whose source is the server's.
func (t *Task) ServesSource() bool { return t.Pulls() || !t.Op.HasDest() }

func (*Task) kind() byte { return kindTask }
func (t *Task) code(c *wire.Codec) {
	err := tryWhole(c, t)
	if name, isUnknown := errors.AsType[unknownField](err); isUnknown {
		t.Unknown = cmp.Or(string(name), "a field")
	} else if err != nil {
		c.Require(false, text.Error(err))
	}
	if t.Lookout != nil {
		checkChanges(c, t.Lookout.Round.Changes)
	}
}

// Fits reports whether the task is within the limits of a message.
func (t *Task) Fits() bool {
	e := Encode(t)
	_, err := Decode(e.kind, e.body)
	return err == nil && len(e.body) <= wire.MaxMessage
}

// Paths is the next part of the list of the next task's selection.
type Paths struct{ Paths []string }

func (*Paths) kind() byte           { return kindPaths }
func (m *Paths) code(c *wire.Codec) { wire.List(c, &m.Paths, c.String) }
