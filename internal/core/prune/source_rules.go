package prune

import (
	"slices"

	"ringsync/internal/core/dest"
	"ringsync/walk"
)

// sourceRules read their files in the source, since the copies of those may be missing or stale.
type sourceRules interface {
	// ForCopy returns rules that read files only in the directories which the source lacks.
	ForCopy() walk.Filter
	IsRulesFile(name string) bool
}

// Follow is given the rules of d's source, before anything in d is judged. If
// they are of the kind that the source's own files make, they also spare.
func (p *Pruner) Follow(d *Dir, ofSource walk.Filter) {
	if rules, ok := ofSource.(sourceRules); ok && p.protection.Rules != nil {
		d.readRules.Do(func() { d.rules = rules.ForCopy() })
	}
}

// WithoutLeftOut drops the extras that the source has and leaves out. The rules
// would miss one whose copy has another type, as a file where they say "build/".
func (d *Dir) WithoutLeftOut(extras []string, source dest.SourceNames) []string {
	if _, ok := d.rules.(sourceRules); !ok {
		return extras
	}
	doubtful := slices.DeleteFunc(slices.Clone(extras), func(name string) bool {
		path := d.Dest.PathOf(name)
		return d.rules.Excludes(path, true) == d.rules.Excludes(path, false)
	})
	if len(doubtful) == 0 { // asking may take a round trip
		return extras
	}
	inSource := slices.Sorted(source.LeftOut(doubtful))
	return slices.DeleteFunc(extras, func(name string) bool {
		_, found := slices.BinarySearch(inSource, name)
		return found
	})
}

func (p *Pruner) isRulesFile(name string) bool {
	rules, ok := p.protection.Rules.(sourceRules)
	return ok && rules.IsRulesFile(name)
}

// removeRulesLast is removeAll for all of a directory that the source lacks. A file
// of rules stays while anything else does, or the next run would delete what it spared.
func (p *Pruner) removeRulesLast(w *dest.Writer, d *Dir, names []string, early bool) bool {
	if !slices.ContainsFunc(names, p.isRulesFile) {
		return p.removeAll(w, d, names, early)
	}
	var others, rulesFiles []string
	for _, name := range names {
		if p.isRulesFile(name) {
			rulesFiles = append(rulesFiles, name)
		} else {
			others = append(others, name)
		}
	}
	if !p.removeAll(w, d, others, early) {
		return false
	}
	return p.removeAll(w, d, rulesFiles, early)
}
