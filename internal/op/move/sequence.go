package move

import (
	"cmp"
	"slices"
	"strings"

	"ringsync/internal/model/trail"
)

// folder is what is to be removed from one directory.
type folder struct {
	name    string
	below   []*folder
	entries []*arrival
}

// folders finds them by name too, since each run of a move has paths of its own.
type folders struct {
	byPath map[*trail.Path]*folder
	byName map[folderName]*folder
}

type folderName struct {
	above *folder
	name  string
}

// inSequence puts each directory after all that it holds, and files of rules last in theirs.
func inSequence(entries []*arrival, rules ruleFiles) []*arrival {
	root := &folder{}
	all := folders{map[*trail.Path]*folder{nil: root}, map[folderName]*folder{}}
	for _, a := range entries {
		dir, _ := a.at.Split()
		in := all.find(dir)
		in.entries = append(in.entries, a)
	}
	return root.appendTo(entries[:0], rules)
}

func (all folders) find(path *trail.Path) *folder {
	if found := all.byPath[path]; found != nil {
		return found
	}
	dir, name := path.Split()
	key := folderName{all.find(dir), name}
	found := all.byName[key]
	if found == nil {
		found = &folder{name: name}
		all.byName[key], key.above.below = found, append(key.above.below, found)
	}
	all.byPath[path] = found
	return found
}

func (f *folder) appendTo(sequence []*arrival, rules ruleFiles) []*arrival {
	slices.SortFunc(f.below, func(a, b *folder) int { return strings.Compare(b.name, a.name) })
	for _, below := range f.below {
		sequence = below.appendTo(sequence, rules)
	}
	rank := func(a *arrival) string {
		if _, name := a.at.Split(); !rules.has(name) {
			return name
		}
		return ""
	}
	slices.SortFunc(f.entries, func(a, b *arrival) int { return cmp.Compare(rank(b), rank(a)) })
	return append(sequence, f.entries...)
}
