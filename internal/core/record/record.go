// Package record remembers the last run into each destination, in a small file on the
// destination's machine. It is only ever a shortcut: a record that is lost, torn or cannot
// be written makes a run more careful. So nothing here is flushed, and nothing is reported.
package record

import (
	"bytes"
	"encoding/binary"

	"github.com/fxamacker/cbor/v2"
	"github.com/zeebo/xxh3"

	"ringsync/internal/model/meta"
)

// Record is what is stored. A new field needs no new version if its zero value means "not known".
type Record struct {
	// Dest is the destination's real path.
	Dest []byte `cbor:"dest"`
	// Root and RootBorn identify the directory that was there.
	Root     meta.ID   `cbor:"root"`
	RootBorn meta.Time `cbor:"born"`
	// MadeFor is the inode number of the source directory as whose copy a run has made that one, or 0.
	MadeFor uint64 `cbor:"made,omitempty"`
	// Rights is those of the root's group and of others as the run left them, and any that its user had closed before.
	Rights uint32 `cbor:"rights,omitempty"`
	// Scope is a hash of the source and the selection, which decide what the run looked at.
	Scope uint64 `cbor:"scope"`
	// Origin is known once the run has ended.
	Origin  Origin  `cbor:"origin"`
	Refusal Refusal `cbor:"refusal"`

	Start meta.Time `cbor:"start"`
	// End is zero while the run goes on, and after it was killed.
	End meta.Time `cbor:"end"`
	// Clean says that nothing failed, and that the run was not stopped.
	Clean bool `cbor:"clean"`
	// FlushedUpTo is the latest ctime at which the entries that it looked at are known to be on the disk. It is zero if none is.
	FlushedUpTo meta.Time `cbor:"flushed"`
}

// The file is the heading, the body's length in 4 bytes and its xxh3 hash in 8, both
// big-endian, and the body, in CBOR. Whatever follows is left of a longer record.
const (
	heading     = "ringsync record 1\n"
	largestFile = 16 << 10
)

func (r *Record) encode() []byte { return frame(heading, r) }
func decode(data []byte) Record  { return unframe[Record](heading, data) }

func frame[T any](heading string, value *T) []byte {
	body, _ := cbor.Marshal(value) // every field has an encoding
	data := binary.BigEndian.AppendUint32([]byte(heading), uint32(len(body)))
	return append(binary.BigEndian.AppendUint64(data, xxh3.Hash(body)), body...)
}

// unframe returns the zero value for anything but a whole one of this version.
func unframe[T any](heading string, data []byte) (none T) {
	data, isOurs := bytes.CutPrefix(data, []byte(heading))
	if !isOurs || len(data) < 12 {
		return none
	}
	var value T
	length, sum, body := binary.BigEndian.Uint32(data), binary.BigEndian.Uint64(data[4:]), data[12:]
	if uint64(length) > uint64(len(body)) || xxh3.Hash(body[:length]) != sum || cbor.Unmarshal(body[:length], &value) != nil {
		return none
	}
	return value
}
