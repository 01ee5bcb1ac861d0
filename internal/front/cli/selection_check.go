package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/filter"
	"ringsync/internal/tree/ignore"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// The checks come before the real work, so each has a limit.
const (
	maxRuleWarnings  = 10
	maxRulesChecked  = 200
	maxEntriesProbed = 20_000
)

// trees is the directories that a command's operands name, source first. A
// rule that looks wrong is held against them: a name can contain anything.
type trees struct {
	roots     []string
	spellings spellings
}

func findTrees(req *request.Request) (t trees) {
	t.spellings.home, _ = os.UserHomeDir()
	if far := filepath.Clean(string(req.Source().Path)); req.Source().IsFar() && filepath.IsAbs(far) && far != "/" {
		t.spellings.absolute = append(t.spellings.absolute, far)
	}
	for i, at := range []request.Location{req.Source(), req.Dest()} {
		root := string(at.Path)
		if root == "" || at.IsFar() {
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
func (t trees) holds(path string) bool {
	return slices.ContainsFunc(t.roots, func(root string) bool {
		_, err := os.Lstat(fsx.Under(root, path))
		return err == nil
	})
}

// ruleWarnings returns what is to be said about the rules, which opts holds too.
func (t trees) ruleWarnings(ctx context.Context, rules []rule, opts walk.Options) []string {
	warnings := slices.Concat(t.doubtfulRules(ctx, rules, opts), t.unreachedIncludes(rules, opts))
	if len(warnings) > maxRuleWarnings {
		warnings = append(warnings[:maxRuleWarnings], "more patterns have such problems")
	}
	_, overridesFiles := opts.Filter.(*ignore.Filter) // so an include needs no exclude after it
	if warning := idleInclude(rules); warning != "" && !overridesFiles {
		warnings = append(warnings, warning)
	}
	return warnings
}

type doubtfulRule struct {
	alone   filter.Rules
	warning string
}

// doubtfulRules warns of each rule that looks wrong, unless it is seen to match something.
func (t trees) doubtfulRules(ctx context.Context, rules []rule, opts walk.Options) (warnings []string) {
	var doubtful []*doubtfulRule
	for _, r := range rules {
		doubt := t.spellings.doubt(r)
		if doubt == "" || t.startsRight(r.pattern) {
			continue
		}
		d := &doubtfulRule{warning: r.warning("seems to match nothing: " + doubt)}
		_ = d.alone.AddPattern(r.pattern, false) // it has been accepted before
		doubtful = append(doubtful, d)
		if len(doubtful) == maxRulesChecked {
			break
		}
	}
	for _, root := range t.roots {
		if len(doubtful) == 0 {
			break
		}
		probe, stop := context.WithCancel(ctx)
		seen := 0
		// What cannot be read is for the command itself to report.
		_ = walk.Each(probe, root, walk.Options{OneFileSystem: opts.OneFileSystem}, 1, func(path string, st *unix.Stat_t, _ error) {
			doubtful = slices.DeleteFunc(doubtful, func(d *doubtfulRule) bool { return d.alone.Excludes(path, st == nil || fsx.IsDir(st)) })
			seen++
			if seen == maxEntriesProbed || len(doubtful) == 0 {
				stop()
			}
		})
		stop()
	}
	for _, d := range doubtful {
		warnings = append(warnings, d.warning)
	}
	return warnings
}

// startsRight reports a path that seems to repeat the tree's own path or name,
// in a tree that really has a directory of that name.
func (t trees) startsRight(path string) bool {
	rest, found := t.spellings.cutRoot(path)
	start := strings.TrimSuffix(path, rest)
	return found && !strings.Contains(start, "..") && t.holds(start)
}

// unreachedIncludes warns of an include that names an entry in an excluded directory.
func (t trees) unreachedIncludes(rules []rule, opts walk.Options) (warnings []string) {
	checked := 0
	for _, r := range rules {
		literal := r.pattern
		if wildcard := strings.IndexAny(literal, "*?["); wildcard >= 0 {
			literal = literal[:wildcard] + "x" // any name will do
		}
		parent := filepath.Dir(strings.Trim(literal, "/"))
		if !r.include || parent == "." || checked == maxRulesChecked {
			continue
		}
		checked++
		// A pattern with no leading slash may be meant for a deeper directory of that name.
		if !t.holds(parent) || !strings.HasPrefix(r.pattern, "/") && includesAnyDirectory(rules) {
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

func includesAnyDirectory(rules []rule) bool {
	return slices.ContainsFunc(rules, func(r rule) bool { return r.include && strings.Trim(r.pattern, "*/") == "" })
}

// pathWarning is for a path in --files-from that does not exist as it is
// written, but does without the tree's own path or the spaces at its ends.
func (t trees) pathWarning(path string) string {
	working, reason := strings.Trim(path, " \t"), "spaces at the ends of a path count"
	if rest, found := t.spellings.cutRoot(working); found && !t.holds(working) {
		working, reason = rest, "paths are relative to the top of the tree"
	}
	if working == path || working == "" || t.holds(path) || !t.holds(working) {
		return ""
	}
	return fmt.Sprintf("%s; write %s, not %s", reason, quoted(working), quoted(path))
}
