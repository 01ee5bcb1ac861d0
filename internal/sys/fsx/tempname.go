package fsx

import (
	"fmt"
	"strconv"
	"strings"
)

// TempName is the name of an entry that is not complete: .ringsync-OWNER-N.tmp.
// Later releases must recognise it, to remove what a killed run has left.
type TempName struct {
	Owner  int64 // random for each run
	Serial uint64
	// Staged marks a directory that is removed with all it holds: .ringsync-OWNER-N-dir.tmp.
	Staged bool
}

const (
	tempPrefix  = ".ringsync-"
	tempSuffix  = ".tmp"
	stagedMark  = "-dir"
	ownerDigits = 16
)

func (t TempName) String() string {
	suffix := tempSuffix
	if t.Staged {
		suffix = stagedMark + suffix
	}
	return fmt.Sprintf("%s%0*x-%d%s", tempPrefix, ownerDigits, t.Owner, t.Serial, suffix)
}

// ParseTempName reports false for any other name.
func ParseTempName(name string) (TempName, bool) {
	name, hasPrefix := strings.CutPrefix(name, tempPrefix)
	name, hasSuffix := strings.CutSuffix(name, tempSuffix)
	if !hasPrefix || !hasSuffix {
		return TempName{}, false
	}
	name, staged := strings.CutSuffix(name, stagedMark)
	digits, number, _ := strings.Cut(name, "-")
	owner, ownerErr := strconv.ParseUint(digits, 16, 63)
	serial, serialErr := strconv.ParseUint(number, 10, 64)
	return TempName{Owner: int64(owner), Serial: serial, Staged: staged}, len(digits) == ownerDigits && ownerErr == nil && serialErr == nil
}

// IsTempName reports whether ParseTempName accepts the name.
func IsTempName(name string) bool {
	_, ok := ParseTempName(name)
	return ok
}
