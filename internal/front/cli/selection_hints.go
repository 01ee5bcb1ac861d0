package cli

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"

	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/filter"
)

// This file decides, from text alone, which rules and paths look like mistakes.

// rule is one include or exclude pattern.
type rule struct {
	origin  string // the flag that gave it, with the file if there is one
	include bool
	pattern string
}

// parseRule applies a leading "+ " or "- ", and reads "./name" as "/name".
func parseRule(line, origin string, include bool) rule {
	pattern, include := filter.ReadTyped(line, include)
	return rule{origin, include, pattern}
}

// warning says what is wrong with the rule.
func (r rule) warning(problem string) string {
	return fmt.Sprintf("%s: the pattern %s %s", r.origin, quoted(r.pattern), problem)
}

// quoted shows where a pattern starts and ends.
func quoted(pattern string) string {
	if safe := text.Quote(pattern); safe != pattern {
		return safe
	}
	return "'" + pattern + "'"
}

// spellings is how a user might write the trees that a command works on.
type spellings struct {
	absolute []string // of SRC and DST
	relative []string // of SRC: as it was typed, and its last name
	home     string
}

// cutRoot turns a path that starts with a spelling of a tree into one that is
// relative to that tree. It keeps a trailing slash.
func (s spellings) cutRoot(spelled string) (rest string, ok bool) {
	for _, root := range s.absolute {
		if rest, ok := strings.CutPrefix(spelled+"/", root+"/"); ok {
			return strings.TrimSuffix(rest, "/"), true
		}
	}
	for _, root := range s.relative {
		if rest, ok := strings.CutPrefix(strings.TrimPrefix(strings.TrimPrefix(spelled, "./"), "/"), root+"/"); ok && rest != "" {
			return rest, true
		}
	}
	return "", false
}

var (
	homePrefix      = regexp.MustCompile(`^(~|\$HOME|\$\{HOME\})/`)
	trailingComment = regexp.MustCompile(`^(.*?\S)\s+#\s`)
	braces          = regexp.MustCompile(`^([^{]*)\{([^{},]*),[^{}]*\}(.*)$`)
	windowsSlash    = regexp.MustCompile(`[\w.]\\(\w|\.|$)`)
)

// doubt says why a pattern probably does not do what its author meant, and what
// to write instead. It returns "" for a pattern that looks right.
func (s spellings) doubt(r rule) string {
	const fromTop = "patterns are relative to the top of the tree"
	pattern := r.pattern
	write := func(reason, working string) string { return reason + "; write " + quoted(working) }

	if prefix := homePrefix.FindString(pattern); prefix != "" {
		if rest, ok := s.cutRoot(fsx.Under(s.home, pattern[len(prefix):])); ok && rest != "" {
			return write(prefix+" is not expanded, and "+fromTop, "/"+rest)
		}
		return prefix + " is not expanded, and " + fromTop + ", as in '/name'"
	}
	if rest, ok := s.cutRoot(pattern); ok {
		return write(fromTop+", without its own path or name", "/"+cmp.Or(rest, "*"))
	}
	names, trimmed := "/"+strings.TrimPrefix(pattern, "/"), strings.Trim(pattern, " \t\r")
	switch {
	case strings.Contains(names+"/", "/../"):
		return "'..' is never part of a path, and " + fromTop + ", as in '/name'"
	case path.Clean(names) == "/":
		return write("rules apply to what the tree holds, not to its top", "/*")
	case strings.Contains(names+"/", "/./") || strings.Contains(names, "//"):
		return write("a path has no '.' and no doubled slash", cleanPattern(pattern))
	case strings.HasPrefix(pattern, "!") && len(pattern) > 1:
		opposite := "+ "
		if r.include {
			opposite = "- "
		}
		return write("'!' does not negate a pattern", opposite+pattern[1:]) + ", before the rules that it is an exception to"
	case trailingComment.MatchString(pattern):
		return write("a comment needs a line of its own", trailingComment.FindStringSubmatch(pattern)[1])
	case trimmed != pattern && trimmed != "" && !strings.HasSuffix(trimmed, `\`):
		return write("spaces at its ends count", trimmed)
	case len(pattern) > 2 && strings.ContainsAny(pattern[:1], `'"`) && strings.HasSuffix(pattern, pattern[:1]):
		return write("the quotes count as part of the name", pattern[1:len(pattern)-1])
	case braces.MatchString(pattern):
		return write("braces are not expanded", braces.ReplaceAllString(pattern, "$1$2$3")) + ", and a rule for each of the others"
	case strings.HasPrefix(pattern, "*.") && strings.Contains(strings.ReplaceAll(pattern, " ", ""), ",*."):
		first, _, _ := strings.Cut(pattern, ",")
		return write("a comma does not separate patterns", first) + ", and a rule for each of the others"
	case windowsSlash.MatchString(pattern) && !strings.ContainsAny(pattern, "*?["):
		return write("a backslash does not separate names", strings.ReplaceAll(pattern, `\`, "/"))
	}
	return ""
}

// cleanPattern keeps a trailing slash, which limits a pattern to directories.
func cleanPattern(pattern string) string {
	if strings.HasSuffix(pattern, "/") || strings.HasSuffix(pattern, "/.") {
		return path.Clean(pattern) + "/"
	}
	return path.Clean(pattern)
}

// idleInclude returns a warning for the first include that no exclude follows.
// What no rule matches is included anyway, so such a rule changes nothing.
func idleInclude(rules []rule) string {
	first := len(rules)
	for first > 0 && rules[first-1].include {
		first--
	}
	for _, r := range rules[first:] {
		switch {
		case strings.Trim(r.pattern, "*/") == "": // "and all the rest", spelled out
		case first > 0:
			return r.warning("includes nothing more, because the first matching rule wins; put it before the excludes")
		default:
			return r.warning("includes nothing more, because all is included already; to take only what it matches, add --include '*/' --exclude '*'")
		}
	}
	return ""
}
