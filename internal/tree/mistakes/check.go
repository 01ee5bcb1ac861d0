// Package mistakes finds the rules and the listed paths that do not do what their author meant.
package mistakes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/filter"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// The checks come before the real work, so each has a limit.
const (
	maxRuleWarnings  = 10
	maxRulesChecked  = 200
	maxEntriesProbed = 20_000
)

// Trees is the directories that a command's operands name, source first. A
// rule that looks wrong is held against them: a name can contain anything.
type Trees struct {
	roots     []string
	spellings spellings
}

// An Operand with no path is none.
type Operand struct {
	Path  string
	IsFar bool
}

// FindTrees looks at those on this machine.
func FindTrees(source, dest Operand) (t Trees) {
	t.spellings.home, _ = os.UserHomeDir()
	for i, at := range []Operand{source, dest} {
		root := at.Path
		if far := filepath.Clean(root); at.IsFar && i == 0 && filepath.IsAbs(far) && far != "/" {
			t.spellings.absolute = append(t.spellings.absolute, far)
		}
		if root == "" || at.IsFar {
			continue
		}
		if i == 0 && !operand.IsDirectory(root) {
			return t
		}
		t.roots = append(t.roots, root)
		for _, resolve := range []func(string) (string, error){filepath.Abs, operand.Real} {
			if absolute, err := resolve(root); err == nil && absolute != "/" {
				t.spellings.absolute = append(t.spellings.absolute, absolute)
			}
		}
		if typed := filepath.Clean(root); i == 0 && typed != "." && typed != "/" {
			t.spellings.relative = []string{typed, filepath.Base(typed)}
		}
	}
	return t
}

// holds reports whether one of the trees has an entry at path.
func (t Trees) holds(path string) bool {
	return slices.ContainsFunc(t.roots, func(root string) bool {
		_, err := os.Lstat(fsx.Under(root, path))
		return err == nil
	})
}

// Verdict is what is to be done about some rules.
type Verdict struct {
	// Rules is those that were given. Beside one from a file that looks wrong, and
	// that nothing was seen to match in any spelling, it has the spellings that work.
	Rules    []Rule
	Warnings []string
}

// Check refuses an exclude that is known to be misspelt. The rules are well formed, and chosen has them too.
// hasOwnRules says that the trees' own files exclude entries, so that an include needs no exclude after it.
func (t Trees) Check(ctx context.Context, rules []Rule, chosen walk.Options, hasOwnRules bool) (v Verdict, err error) {
	suspects := t.findSuspects(rules)
	t.probe(ctx, suspects, chosen)
	for i, r := range rules {
		v.Rules = append(v.Rules, r)
		s := suspects[i]
		switch {
		case s == nil, s.matches:
		case r.Include:
			if s.isEvident || s.isSure {
				v.Warnings = append(v.Warnings, r.warning("seems to match nothing: "+s.advice))
			}
		case s.isEvident, s.isSure && s.isTyped:
			return Verdict{}, errors.New(r.warning("is misspelt: " + s.advice))
		case s.isSure: // a stock list has such lines, and this one may yet matter
			for _, pattern := range s.working {
				v.Rules = append(v.Rules, Rule{Origin: r.Origin, Pattern: pattern})
			}
		}
	}
	if v.Warnings = append(v.Warnings, t.unreachedIncludes(rules, chosen)...); len(v.Warnings) > maxRuleWarnings {
		v.Warnings = append(v.Warnings[:maxRuleWarnings], "more patterns have such problems")
	}
	if warning := idleInclude(rules); warning != "" && !hasOwnRules {
		v.Warnings = append(v.Warnings, warning)
	}
	return v, nil
}

// suspect is a rule that looks wrong, and what the trees say of it.
type suspect struct {
	doubt
	isTyped            bool
	asWritten, asMeant filter.Rules
	// matches says that an entry has such a name after all. isEvident says that the spelling changes the fate of one.
	matches, isEvident bool
}

// findSuspects returns them by their place among the rules.
func (t Trees) findSuspects(rules []Rule) map[int]*suspect {
	suspects := map[int]*suspect{}
	for i, r := range rules {
		s := &suspect{doubt: t.spellings.doubt(r), isTyped: !r.IsFromFile}
		if s.advice == "" || t.startsRight(r.Pattern) {
			continue
		}
		s.asWritten.EitherForm, s.asMeant.EitherForm = true, true
		_ = s.asWritten.AddPattern(r.Pattern, false)
		s.working = slices.DeleteFunc(s.working, func(pattern string) bool { return s.asMeant.AddPattern(pattern, false) != nil })
		suspects[i] = s
	}
	return suspects
}

// probe holds the first suspects against the first entries of each tree.
func (t Trees) probe(ctx context.Context, suspects map[int]*suspect, chosen walk.Options) {
	var open []*suspect
	for _, i := range slices.Sorted(maps.Keys(suspects)) {
		if len(open) < maxRulesChecked {
			open = append(open, suspects[i])
		}
	}
	for _, root := range t.roots {
		if len(open) == 0 {
			return
		}
		probe, stop := context.WithCancel(ctx)
		seen := 0
		// What cannot be read is for the command itself to report.
		_ = walk.Each(probe, root, walk.Options{OneFileSystem: chosen.OneFileSystem}, 1, func(path string, st *unix.Stat_t, _ error) {
			isDir := st == nil || fsx.IsDir(st)
			open = slices.DeleteFunc(open, func(s *suspect) bool {
				if !s.isEvident && path != "." && s.asMeant.Excludes(path, isDir) {
					s.isEvident = s.isTyped || s.isChangedFor(path, isDir, chosen.Filter)
				}
				s.matches = s.asWritten.Excludes(path, isDir)
				return s.matches
			})
			if seen++; seen == maxEntriesProbed || len(open) == 0 {
				stop()
			}
		})
		stop()
	}
}

// isChangedFor reports an entry that the rules treat otherwise than the suspect meant. Nothing matters in an excluded directory.
func (s *suspect) isChangedFor(path string, isDir bool, rules walk.Filter) bool {
	for above := filepath.Dir(path); above != "."; above = filepath.Dir(above) {
		if rules.Excludes(above, true) {
			return false
		}
	}
	return rules.Excludes(path, isDir) == s.meansInclude
}

// startsRight reports a path that seems to repeat the tree's own path or name,
// in a tree that really has a directory of that name.
func (t Trees) startsRight(path string) bool {
	rest, found := t.spellings.cutRoot(path)
	start := strings.TrimSuffix(path, rest)
	return found && !strings.Contains(start, "..") && t.holds(start)
}

// unreachedIncludes warns of an include that names an entry in an excluded directory.
func (t Trees) unreachedIncludes(rules []Rule, opts walk.Options) (warnings []string) {
	checked := 0
	for _, r := range rules {
		literal := r.Pattern
		if wildcard := strings.IndexAny(literal, "*?["); wildcard >= 0 {
			literal = literal[:wildcard] + "x" // any name will do
		}
		parent := filepath.Dir(strings.Trim(literal, "/"))
		if !r.Include || parent == "." || checked == maxRulesChecked {
			continue
		}
		checked++
		// A pattern with no leading slash may be meant for a deeper directory of that name.
		if !t.holds(parent) || !strings.HasPrefix(r.Pattern, "/") && includesAnyDirectory(rules) {
			continue
		}
		excluded := "" // the highest such directory
		for above := parent; above != "."; above = filepath.Dir(above) {
			if opts.Filter.Excludes(above, true) {
				excluded = above
			}
		}
		if excluded == "" {
			continue
		}
		warnings = append(warnings, r.warning(fmt.Sprintf(
			"lies in an excluded directory, which is not entered; include each directory on the way first, starting with %s", quoted("/"+excluded+"/"))))
	}
	return warnings
}

func includesAnyDirectory(rules []Rule) bool {
	return slices.ContainsFunc(rules, func(r Rule) bool { return r.Include && strings.Trim(r.Pattern, "*/") == "" })
}

// PathWarning is for a path in --files-from that does not exist as it is
// written, but does without the tree's own path or the spaces at its ends, or as Linux spells it.
func (t Trees) PathWarning(path string) string {
	working, reason := strings.Trim(path, " \t"), "spaces at the ends of a path count"
	if rest, found := t.spellings.cutRoot(working); found && !t.holds(working) {
		working, reason = rest, "paths are relative to the top of the tree"
	}
	if strings.Contains(working, `\`) && !t.holds(working) {
		working, reason = strings.ReplaceAll(working, `\`, "/"), "a backslash does not separate names"
	}
	for _, form := range meta.OtherForms(working) {
		if !t.holds(working) && t.holds(form) {
			return fmt.Sprintf("the tree has %s in another Unicode form; convert the list with uconv, or make it anew with find", quoted(path))
		}
	}
	if working == path || working == "" || t.holds(path) || !t.holds(working) {
		return ""
	}
	return fmt.Sprintf("%s; write %s, not %s", reason, quoted(working), quoted(path))
}
