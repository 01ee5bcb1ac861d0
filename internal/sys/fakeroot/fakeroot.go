// Package fakeroot notices fakeroot and its relatives. They show a program owners, devices
// or paths that are not on the disk, by standing in for the C library. ringsync has no C
// library, so it would copy other files than those that its caller sees.
package fakeroot

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Tool is the name of such a program. It is empty for none.
type Tool string

const chroot Tool = "fakechroot"

// Around returns the tool that this process runs under.
func Around() Tool { return preloaded(os.Getenv("LD_PRELOAD"), os.Getenv("PSEUDO_DISABLED") == "1") }

// preloaded prefers fakechroot, which fakes the most.
func preloaded(libraries string, pseudoIsOff bool) (found Tool) {
	for library := range strings.FieldsFuncSeq(libraries, func(r rune) bool { return r == ':' || r == ' ' }) {
		name, _, _ := strings.Cut(filepath.Base(library), ".")
		switch name, _, _ = strings.Cut(name, "-"); {
		case name == "libfakechroot":
			return chroot
		case name == "libfakeroot":
			found = "fakeroot"
		case name == "libpseudo" && !pseudoIsOff:
			found = "pseudo"
		}
	}
	return found
}

// Refusal is nil if the tool cannot mislead the work. usesMetadata says that it copies or compares more than content.
func (t Tool) Refusal(usesMetadata bool) error {
	faked := "owners, modes and devices"
	switch {
	case t == chroot:
		faked = "paths"
	case t == "", !usesMetadata:
		return nil
	}
	return fmt.Errorf("ringsync cannot see the %s that %s fakes: use rsync or cp -a here, or unset LD_PRELOAD to work on what is really on the disk", faked, t)
}
