package record

import (
	"io"
	"os"
	"time"

	"github.com/zeebo/xxh3"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// TreeName stands for a directory and its machine.
type TreeName uint64

// NameTree names the directory at a real path of this machine.
func NameTree(realPath string) TreeName {
	host, _ := os.Hostname()
	return TreeName(xxh3.HashString(host + "\x00" + realPath))
}

// Origin is the source of a run. It also crosses a connection, where fields go by their own names.
type Origin struct {
	Tree TreeName
	// Start is when the run began, by the clock of the source's machine.
	Start meta.Time
}

// OriginAt returns that of a run which begins now, from the directory at a real path of this machine.
func OriginAt(realPath string) Origin { return Origin{NameTree(realPath), timeOf(time.Now())} }

// Refusal is a deletion of most of the destination that a guard has stopped. It stays in the record until a run deletes.
type Refusal struct {
	Source TreeName `cbor:"source"`
	Files  int64    `cbor:"files"`
}

// Last returns the record of the destination at a real path, which is zero if there is none. It changes nothing.
func Last(dest string, isInTrees func(realPath string) bool) Record {
	open, err := os.Open(string(existingFileFor(dest, isInTrees)))
	if err != nil {
		return Record{}
	}
	defer open.Close()
	data, _ := io.ReadAll(io.LimitReader(open, largestFile))
	return decode(data)
}

// HasFilled reports a run from the source that has come to an end, in the directory that is there now.
func (r *Record) HasFilled(source TreeName) bool {
	if r.Origin.Tree != source || r.End == (meta.Time{}) {
		return false
	}
	return r.isOf(operand.Identify(fsx.Path(string(r.Dest))))
}

// isOf ignores the device number, since a disk gets another when it is plugged in again.
func (r *Record) isOf(root operand.Identity) bool {
	return root.ID.Ino == r.Root.Ino && root.Born == r.RootBorn
}

// Prolong counts all that has happened until now as part of the last run, as a watch's later rounds are.
// closed is what WasMadeFor said before the round.
func Prolong(dest string, closed uint32, isInTrees func(realPath string) bool) {
	existingFileFor(dest, isInTrees).update(func(stored *Record) *Record {
		stored.End, stored.Rights = timeOf(time.Now()), rightsAt(dest)|closed
		return stored
	})
}

// SetRefusal stores one, or with the zero Refusal, takes it back. The rest of the record stays.
func SetRefusal(dest string, isInTrees func(realPath string) bool, refusal Refusal) {
	fileFor(dest, isInTrees).update(func(stored *Record) *Record {
		stored.Refusal = refusal
		return stored
	})
}
