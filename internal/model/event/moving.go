package event

import (
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

// A move has two halves, which may be on two machines. The destination's half
// gives orders, and the source's half answers each with an outcome.

// Step is what an Order asks for.
type Step int

// The steps.
const (
	Compare Step = iota // hold the entry against its copy, and change nothing
	Remove              // remove it, or set it aside if the copy could be the entry itself
	Discard             // remove what was set aside
	PutBack             // give that its name again
)

// Order is about one entry of the source, as it was when it was copied.
type Order struct {
	Step         Step
	Path         string
	Tree         int // which of the merged trees; a sender puts in what it has listed
	Type         meta.Type
	ID           meta.ID
	Size         int64
	Mtime, Ctime meta.Time
	// Proof and Xattrs are as in Arrival.
	Proof  *plan.Hash
	Xattrs []string
	// WasThere says that the copy is not this run's, and OnNative that its filesystem shows no other's files.
	WasThere, OnNative bool
	// Beside says that the copy is plainly another name in the entry's own directory.
	Beside bool
}

// Fate is what became of an entry.
type Fate int

// The fates.
const (
	Stays    Fate = iota
	Removed       // for good
	SetAside      // under another name, until it is discarded or put back
	NotYet        // those that are set aside come first
)

// Outcome answers an Order.
type Outcome struct {
	Fate Fate
	// Aside is the name that it has if it was set aside.
	Aside string
	// Err is why it stays, if that is a failure. Tree is the one of the merged trees that has it.
	Err  error
	Tree int
}
