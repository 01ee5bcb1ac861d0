package mistakes

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
)

// This file decides, from text alone, which rules and paths look like mistakes.

// Rule is one include or exclude pattern.
type Rule struct {
	Origin  string // the flag that gave it, with the file if there is one
	Include bool
	Pattern string
	// IsFromFile says that it may be part of a list that was written for other trees.
	IsFromFile bool
}

// warning says what is wrong with the rule.
func (r Rule) warning(problem string) string {
	return fmt.Sprintf("%s: the pattern %s %s", r.Origin, quoted(r.Pattern), problem)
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
	if rest, ok := s.cutAbsolute(spelled); ok {
		return rest, true
	}
	for _, root := range s.relative {
		if rest, ok := strings.CutPrefix(strings.TrimPrefix(strings.TrimPrefix(spelled, "./"), "/"), root+"/"); ok && rest != "" {
			return rest, true
		}
	}
	return "", false
}

func (s spellings) cutAbsolute(spelled string) (rest string, ok bool) {
	for _, root := range s.absolute {
		if rest, ok := strings.CutPrefix(spelled+"/", root+"/"); ok {
			return strings.TrimSuffix(rest, "/"), true
		}
	}
	return "", false
}

var (
	homePrefix      = regexp.MustCompile(`^(~|\$HOME|\$\{HOME\})/`)
	trailingComment = regexp.MustCompile(`^(.*?\S)\s+#\s`)
	braces          = regexp.MustCompile(`^([^{]*)\{([^{}]*,[^{}]*)\}(.*)$`)
	windowsSlash    = regexp.MustCompile(`[\w.]\\(\w|\.|$)`)
	// A character in brackets is meant as it is.
	bracketed = regexp.MustCompile(`\[[{,]\]`)
)

// doubt is why a pattern probably does not do what its author meant. It has no advice if the pattern looks right.
type doubt struct {
	advice  string
	working []string // the patterns that would, if they are known
	// meansInclude says that those are includes.
	meansInclude bool
	// isSure says that the text alone shows the mistake, since nobody would name an entry so.
	isSure bool
}

const fromTop = "patterns are relative to the top of the tree"

func (s spellings) doubt(r Rule) doubt {
	d := s.doubtAbout(r.Pattern, r.Include)
	const mostMistakes = 4
	for range mostMistakes { // in one pattern
		if len(d.working) != 1 {
			break
		}
		if next := s.doubtAbout(d.working[0], d.meansInclude); next.isSure && next.working != nil {
			d.working = next.working
		}
	}
	if d.working == nil {
		return d
	}
	spelled := make([]string, len(d.working))
	for i, pattern := range d.working {
		spelled[i] = quoted(pattern)
	}
	switch {
	case d.meansInclude != r.Include:
		sign := map[bool]string{true: "+ ", false: "- "}[d.meansInclude]
		d.advice += "; write " + quoted(sign+d.working[0]) + ", before the rules that it is an exception to"
	case len(spelled) > 1:
		d.advice += "; write " + strings.Join(spelled, " and ") + ", each as a rule of its own"
	default:
		d.advice += "; write " + spelled[0]
	}
	return d
}

// doubtAbout finds the first mistake. Its advice is only the reason.
func (s spellings) doubtAbout(pattern string, include bool) doubt {
	sure := func(reason string, working ...string) doubt {
		return doubt{advice: reason, working: working, meansInclude: include, isSure: true}
	}
	if prefix := homePrefix.FindString(pattern); prefix != "" {
		if rest, ok := s.cutAbsolute(fsx.Under(s.home, pattern[len(prefix):])); ok && strings.Trim(rest, "*/") != "" {
			return sure(prefix+" is not expanded, and "+fromTop, "/"+rest)
		}
		return sure(prefix + " is not expanded, and " + fromTop + ", as in '/name'")
	}
	// A stock rule such as /mnt/* may happen to name a whole tree. Nobody means to exclude that.
	if rest, ok := s.cutRoot(pattern); ok && strings.Trim(rest, "*/") != "" {
		d := sure(fromTop+", without its own path or name", "/"+rest)
		_, isAbsolute := s.cutAbsolute(pattern)
		d.isSure = isAbsolute || strings.HasPrefix(pattern, "../") // a deeper directory may have the tree's name
		return d
	}
	names, trimmed, isLiteral := "/"+strings.TrimPrefix(pattern, "/"), strings.Trim(pattern, " \t\r"), bracketed.MatchString(pattern)
	switch {
	case strings.Contains(names+"/", "/../"):
		return sure("'..' is never part of a path, and " + fromTop + ", as in '/name'")
	case path.Clean(names) == "/":
		return sure("rules apply to what the tree holds, not to its top; write '/*'")
	case strings.Contains(names+"/", "/./") || strings.Contains(names, "//"):
		return sure("a path has no '.' and no doubled slash", cleanPattern(pattern))
	case strings.HasPrefix(pattern, "!") && len(pattern) > 1:
		return doubt{advice: "'!' does not negate a pattern", working: []string{pattern[1:]}, meansInclude: !include}
	case trailingComment.MatchString(pattern):
		return sure("a comment needs a line of its own", trailingComment.FindStringSubmatch(pattern)[1])
	case trimmed != pattern && trimmed != "" && !strings.HasSuffix(trimmed, `\`) && pattern != "Icon\r": // which macOS makes
		return sure("spaces at its ends count", trimmed)
	case len(pattern) > 2 && strings.ContainsAny(pattern[:1], `'"`) && strings.HasSuffix(pattern, pattern[:1]):
		return sure("the quotes count as part of the name", pattern[1:len(pattern)-1])
	case braces.MatchString(pattern) && !isLiteral:
		parts := braces.FindStringSubmatch(pattern)
		return sure("braces are not expanded", eachOf(parts[1], parts[2], parts[3])...)
	case strings.HasPrefix(pattern, "*.") && strings.Contains(strings.ReplaceAll(pattern, " ", ""), ",*."):
		return sure("a comma does not separate patterns", eachOf("", pattern, "")...)
	case windowsSlash.MatchString(pattern) && !strings.ContainsAny(pattern, "*?["):
		return sure("a backslash does not separate names", strings.ReplaceAll(pattern, `\`, "/"))
	}
	return doubt{}
}

// eachOf returns a pattern for each of the choices, which commas separate.
func eachOf(before, choices, after string) (patterns []string) {
	for choice := range strings.SplitSeq(choices, ",") {
		patterns = append(patterns, before+strings.Trim(choice, ` "'`)+after)
	}
	return patterns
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
func idleInclude(rules []Rule) string {
	first := len(rules)
	for first > 0 && rules[first-1].Include {
		first--
	}
	for _, r := range rules[first:] {
		switch {
		case strings.Trim(r.Pattern, "*/") == "": // "and all the rest", spelled out
		case first > 0:
			return r.warning("includes nothing more, because the first matching rule wins; put it before the excludes")
		default:
			return r.warning("includes nothing more, because all is included already; to take only what it matches, add --include '*/' --exclude '*'")
		}
	}
	return ""
}
