package chmod

import (
	"regexp"
	"strings"

	"ringsync/internal/model/plan"
)

// ParseWithCopies is Parse for a list that may also give one class the rights of another, as "g=u" does.
func ParseWithCopies(list string, umask uint32) (changes []plan.ModeChange, err error) {
	syntax := regexp.MustCompile(`^([DF]?)([ugoa]*)([-+=])([ugo])$`)
	for item := range strings.SplitSeq(list, ",") {
		if parts := syntax.FindStringSubmatch(item); parts != nil {
			change := symbolic(parts[2], parts[3], "rwx", umask)
			change.OnlyDirs, change.NoDirs = parts[1] == "D", parts[1] == "F"
			changes = append(changes, copying(change, parts[2], parts[3], parts[4]))
			continue
		}
		plain, err := Parse(item, umask)
		if err != nil {
			return nil, err
		}
		changes = append(changes, plain...)
	}
	return changes, nil
}

// copying limits a change of all three rights to those that a class has.
func copying(change plan.ModeChange, who, operator, class string) plan.ModeChange {
	change.Like = map[string]uint32{"u": 0o100, "g": 0o010, "o": 0o001}[class]
	if operator == "=" {
		const all = setUID | setGID | sticky
		if change.Clear |= bitsOf(who, map[rune]uint32{'u': setUID, 'g': setGID, 'o': sticky, 'a': all}); who == "" {
			change.Clear |= all
		}
	}
	return change
}
