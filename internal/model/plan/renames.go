package plan

import (
	"math"

	"ringsync/internal/model/meta"
)

// RenameSearch says whether a file that the destination lacks is looked for among its extras.
type RenameSearch int

// The ways.
const (
	NoRenames RenameSearch = iota
	ConfirmedRenames
	// RenamesOfExtras leaves out files that rotate, which have no bearing on what is deleted.
	RenamesOfExtras
)

// RenameKey is what a file keeps when it is renamed.
type RenameKey struct {
	Size  int64
	Mtime meta.Time
}

// KeyOf returns a file's key, with its time as a filesystem would store it.
func KeyOf(st *meta.Stat, fs Traits) RenameKey {
	key := RenameKey{st.Size, st.Mtime}
	if fs.Precision > 1 && !IsExtremeDate(st.Mtime) {
		rounded := nanoseconds(st.Mtime) / fs.Precision * fs.Precision
		key.Mtime = meta.Time{Sec: rounded / 1e9, Nsec: rounded % 1e9}
	}
	return key
}

// Renames reports whether an extra with the right content can itself take the new name.
// Otherwise it is copied there: its other names, or its own, must stay as they are,
// and only its owner can give it the new metadata.
func (p *Policy) Renames(extra *meta.Stat, isToGo bool, fs Traits) bool {
	return isToGo && extra.Links == 1 && (!fs.Native || p.User.MayChown || extra.UID == p.User.UID)
}

// SearchBudget is how many entries of the destination may be looked at, in the hope of not sending some files.
type SearchBudget int64

const (
	// FreeSearch is too little to be noticed.
	FreeSearch SearchBudget = 256
	// WholeSearch is for extras that are to be deleted, which takes a look at each anyway.
	WholeSearch SearchBudget = math.MaxInt64
)

// Plus adds less than it costs to send and write a file.
func (b SearchBudget) Plus(size int64) SearchBudget {
	const forTheFile, bytesPerLook = 8, 16 << 10
	return b + min(SearchBudget(forTheFile+size/bytesPerLook), WholeSearch-b)
}

// Look spends what it costs to describe an entry, if that much is left.
func (b *SearchBudget) Look() bool { return b.spend(1) }

// List spends what it costs to open and read a directory of some size, if that much is left.
func (b *SearchBudget) List(size int64) bool {
	const toOpen, bytesPerLook = 2, 1 << 10
	return b.spend(SearchBudget(toOpen + size/bytesPerLook))
}

func (b *SearchBudget) spend(cost SearchBudget) bool {
	if cost > *b {
		return false
	}
	*b -= cost
	return true
}

// MostGuesses is how many extras under other names may be hashed for some files of one key.
func MostGuesses(files int) int { return 4 * (files + 1) }

// Succession is a change of content at one name. A zero Old says that the name holds no file.
type Succession struct{ New, Old RenameKey }

// Turns orders files that rotate, as when log.1 becomes log.2, and log.2 becomes log.3. A file has a later
// turn than all that could use its old copy. One in turn 0 waits for nobody, so its old copy is not to be used.
//
// Each turn costs a flush and a round trip. So a long chain of small files is cut, as is a cycle, by sending one of them.
func Turns(files []Succession) []int {
	const freeTurns, bytesPerTurn = 64, 64 << 10
	const unknown, underWay = -2, -1
	type takers struct {
		files    []int
		lastTurn int
	}
	byKey, turns := map[RenameKey]*takers{}, make([]int, len(files))
	for _, file := range files {
		if file.Old.Size > 0 {
			byKey[file.Old] = &takers{lastTurn: unknown}
		}
	}
	for i, file := range files {
		if of := byKey[file.New]; of != nil {
			of.files = append(of.files, i)
		}
	}
	var lastTurn func(*takers) int
	place := func(i int) int {
		old := files[i].Old
		if of := byKey[old]; of != nil {
			if turn := lastTurn(of) + 1; int64(turn) <= freeTurns+old.Size/bytesPerTurn {
				turns[i] = turn
			}
		}
		return turns[i]
	}
	lastTurn = func(of *takers) int {
		if of.lastTurn == unknown {
			of.lastTurn = underWay
			last := -1
			for _, i := range of.files {
				last = max(last, place(i))
			}
			of.lastTurn = last
		}
		return of.lastTurn
	}
	for i, file := range files {
		if of := byKey[file.New]; of != nil {
			lastTurn(of)
		} else {
			place(i)
		}
	}
	return turns
}
