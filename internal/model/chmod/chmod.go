// Package chmod reads changes of mode in the syntax of rsync's --chmod.
package chmod

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/text"
)

const (
	setUID, setGID, sticky = 0o4000, 0o2000, 0o1000
	everyone               = 0o111 // times the rights of one class
)

// Parse reads a list such as "D755,Fgo-w". An item that names nobody, such as "+w", leaves out the bits of umask.
func Parse(list string, umask uint32) (changes []plan.ModeChange, err error) {
	syntax := regexp.MustCompile(`^([DF]?)(?:0*([0-7]{1,4})|([ugoa]*)([-+=])([rwxXst]*))$`)
	for item := range strings.SplitSeq(list, ",") {
		parts := syntax.FindStringSubmatch(item)
		if parts == nil {
			return nil, fmt.Errorf("%s is no mode; expected one such as 644, go-w, a+rX, D2775 or Fu=rw", text.Quote(item))
		}
		change := plan.ModeChange{Clear: meta.Permissions}
		if octal, err := strconv.ParseUint(parts[2], 8, 32); err == nil {
			change.Set = uint32(octal)
		} else {
			change = symbolic(parts[3], parts[4], parts[5], umask)
		}
		change.OnlyDirs, change.NoDirs = parts[1] == "D", parts[1] == "F"
		changes = append(changes, change)
	}
	return changes, nil
}

// symbolic follows rsync where that differs from chmod(1): s means set-user-ID unless g or a
// is named, = keeps the set-id bits unless it sets one, and -X is -x.
func symbolic(who, operator, what string, umask uint32) plan.ModeChange {
	classes := bitsOf(who, map[rune]uint32{'u': 0o100, 'g': 0o010, 'o': 0o001, 'a': everyone})
	setID := bitsOf(who, map[rune]uint32{'u': setUID, 'g': setGID, 'a': setUID | setGID})
	rights := bitsOf(what, map[rune]uint32{'r': 4, 'w': 2, 'x': 1, 'X': 1})
	special := bitsOf(what, map[rune]uint32{'s': setID, 't': sticky})
	if setID == 0 && strings.Contains(what, "s") {
		special |= setUID
	}
	bits := classes*rights | special
	if classes == 0 {
		classes, bits = everyone, everyone*rights&^umask|special
	}

	if operator == "-" {
		return plan.ModeChange{Clear: bits}
	}
	change := plan.ModeChange{Set: bits, OnlyIfExecutable: strings.Contains(what, "X")}
	if operator == "=" {
		change.Clear = classes * 0o7
		if special != 0 {
			change.Clear |= setID
		}
	}
	return change
}

func bitsOf(letters string, meanings map[rune]uint32) (bits uint32) {
	for _, letter := range letters {
		bits |= meanings[letter]
	}
	return bits
}
