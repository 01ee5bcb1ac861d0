// Package protocol is the messages that two ringsyncs exchange, and their limits.
// Reading a message checks all that can be checked without knowing those before it.
//
// Both ends are the same build, so any of this may change.
package protocol

import (
	"strconv"

	"ringsync/internal/remote/wire"
)

// A Message is a pointer to one of the types in newMessage.
type Message interface {
	kind() byte
	code(c *wire.Codec)
}

// The kinds of message, grouped by who sends them.
const (
	kindPaths = 1 // the client
	kindTask  = 2
	kindStop  = 4

	kindOffer       = 16 // the sender
	kindOwner       = 17
	kindWalkBegins  = 18
	kindListing     = 19
	kindLeave       = 20
	kindWalkFailure = 21
	kindWalkEnds    = 22
	kindBegin       = 23
	kindContent     = 24
	kindReply       = 25
	kindAnswer      = 26
	kindReuse       = 27
	kindAskSums     = 28

	kindWalk     = 32 // the receiver
	kindRequests = 33
	kindAbort    = 34
	kindCredit   = 35
	kindQuery    = 36
	kindSums     = 37

	kindAction   = 48 // the server
	kindFinding  = 49
	kindWarning  = 50
	kindFailure  = 51
	kindProgress = 53
	kindResult   = 54
	kindStart    = 56
	kindSnapshot = 57
	kindHome     = 58

	kindManifest = 60 // the client or the server

	kindAway     = 64 // the server of a watched source
	kindSight    = 65
	kindChanged  = 66
	kindWatching = 67 // a watch, to a sync
)

func newMessage(kind byte) Message {
	switch kind {
	case kindPaths:
		return &Paths{}
	case kindTask:
		return &Task{}
	case kindManifest:
		return &Manifest{}
	case kindStop:
		return &Stop{}
	case kindAway:
		return &Away{}
	case kindHome:
		return &Home{}
	case kindSight:
		return &Sight{}
	case kindChanged:
		return &Changed{}
	case kindWatching:
		return &Watching{}
	case kindOffer:
		return &Offer{}
	case kindOwner:
		return &Owner{}
	case kindWalkBegins:
		return &WalkBegins{}
	case kindListing:
		return &Listing{}
	case kindLeave:
		return &Leave{}
	case kindWalkFailure:
		return &WalkFailure{}
	case kindWalkEnds:
		return &WalkEnds{}
	case kindBegin:
		return &Begin{}
	case kindContent:
		return &Content{}
	case kindReply:
		return &Reply{}
	case kindAnswer:
		return &Answer{}
	case kindReuse:
		return &Reuse{}
	case kindAskSums:
		return &AskSums{}
	case kindSums:
		return &Sums{}
	case kindWalk:
		return &Walk{}
	case kindRequests:
		return &Requests{}
	case kindAbort:
		return &Abort{}
	case kindCredit:
		return &Credit{}
	case kindQuery:
		return &Query{}
	case kindAction:
		return &Action{}
	case kindFinding:
		return &Finding{}
	case kindWarning:
		return &Warning{}
	case kindFailure:
		return &Failure{}
	case kindProgress:
		return &Progress{}
	case kindResult:
		return &Result{}
	case kindStart:
		return &Start{}
	case kindSnapshot:
		return &SnapshotLine{}
	}
	return nil
}

// Encoded is a message that is ready to be sent.
type Encoded struct {
	kind       byte
	body, rest []byte
}

// Encode does not copy a Content's data.
func Encode(m Message) Encoded {
	c := wire.Writer(make([]byte, 0, 96))
	m.code(c)
	e := Encoded{kind: m.kind(), body: c.Bytes()}
	if content, ok := m.(*Content); ok {
		e.rest = content.Data
	}
	return e
}

// Cost is how much credit the message takes.
func (e Encoded) Cost() int { return len(e.body) + len(e.rest) + overhead }

// Decode refuses a message that is unknown, or breaks a limit.
func Decode(kind byte, body []byte) (Message, error) {
	m := newMessage(kind)
	if m == nil {
		return nil, wire.Malformed("a message of unknown kind " + strconv.Itoa(int(kind)))
	}
	c := wire.Reader(body)
	m.code(c)
	return m, c.Err()
}

// Conn is a link that carries messages.
type Conn struct {
	Link *wire.Link
	// Relays has all that passes between sender and receiver received as Unread.
	Relays bool
}

// Unread is a message on its way from one server to another. It keeps its bytes, and so its Cost.
type Unread struct{ Encoded }

func (m *Unread) kind() byte     { return m.Encoded.kind }
func (*Unread) code(*wire.Codec) {}

// IsFromSender reports a message that a sender has for its receiver.
func IsFromSender(m Message) bool { return m.kind() >= kindOffer && m.kind() < kindWalk }

// IsFromReceiver reports one that goes the other way.
func IsFromReceiver(m Message) bool { return m.kind() >= kindWalk && m.kind() < kindAction }

// Send fails silently, since whoever receives learns why a link has ended.
func (c Conn) Send(m Message) { _ = c.SendEncoded(Encode(m)) }

// SendEncoded is Send for a sender that has work to give up if the link has ended.
func (c Conn) SendEncoded(e Encoded) error { return c.Link.Send(e.kind, e.body, e.rest) }

// Receive returns the next message, and its Cost.
func (c Conn) Receive() (m Message, cost int, err error) {
	kind, body, err := c.Link.Receive()
	if err == nil && c.Relays && kind >= kindOffer && kind < kindAction {
		m = &Unread{Encoded{kind: kind, body: body}}
	} else if err == nil {
		m, err = Decode(kind, body)
	}
	switch m := m.(type) {
	case *Content:
		m.received = body
	case *Unread:
	default: // it has copied its fields
		c.Link.Recycle(body)
	}
	return m, len(body) + overhead, err
}

// Recycle may be given a message that has been received and dealt with. A Content then loses its Data.
func (c Conn) Recycle(m Message) {
	if content, ok := m.(*Content); ok {
		c.Link.Recycle(content.received)
		content.Data, content.received = nil, nil
	}
}

// Unexpected is the error for a message that comes out of turn.
func Unexpected(m Message) error {
	return wire.Malformed("a message of kind " + strconv.Itoa(int(m.kind())) + " came out of turn")
}
