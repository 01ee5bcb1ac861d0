package op

import (
	"bytes"

	"ringsync/internal/model/meta"
)

// Enclosed is a manifest of the user's machine, carried to the machine of the tree that it describes.
type Enclosed struct {
	// Name is for messages. Stat is zero if there is no such file yet, and has its mtime by the clock of whoever holds it.
	Name string
	Stat meta.Stat
	Text []byte `cbor:"-"`
}

// enclosedFile reads as the file would.
type enclosedFile struct {
	*bytes.Reader
	name string
	self meta.ID
}

func (f enclosedFile) Name() string { return f.name }
func (f enclosedFile) ID() meta.ID  { return f.self }
