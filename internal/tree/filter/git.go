package filter

import (
	"slices"
	"strings"
)

// GitPatterns is the content of one .gitignore. The last pattern that matches an entry decides.
type GitPatterns []gitPattern

type gitPattern struct {
	negated, dirOnly bool
	anchored         bool // it has a slash, so it matches a whole path and not only the last name
	// names has the steps for each name of a path. Nil stands for any number of names.
	names  [][]step
	inName fingerprint
}

// ParseGit reads a file as git does, which differs from package lines: a lone CR is
// part of a pattern, as in "Icon\r", and a malformed pattern matches nothing.
func ParseGit(content string) (patterns GitPatterns) {
	for line := range strings.SplitSeq(strings.TrimPrefix(content, "\xef\xbb\xbf"), "\n") {
		line, _, _ = strings.Cut(strings.TrimSuffix(line, "\r"), "\x00")
		if strings.HasPrefix(line, "#") {
			continue
		}
		if p, ok := compileGit(trimUnescapedSpaces(line)); ok {
			patterns = append(patterns, p)
		}
	}
	return patterns
}

func trimUnescapedSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}

func compileGit(text string) (p gitPattern, ok bool) {
	text, p.negated = strings.CutPrefix(text, "!")
	text, p.dirOnly = strings.CutSuffix(text, "/")
	p.anchored = strings.Contains(text, "/")
	steps, err := parseSteps(strings.TrimPrefix(text, "/"))
	if err != nil || len(steps) == 0 {
		return p, false
	}
	p.names = splitNames(steps)
	last := len(p.names) - 1
	switch {
	case p.names[last] != nil:
	case p.anchored: // dir/** matches what dir holds, and not dir
		p.names = append(p.names, []step{{stars: 1}})
	default:
		p.names[last] = []step{{stars: 1}}
	}
	lastName := pattern{steps: p.names[len(p.names)-1]}
	lastName.takeFingerprints()
	p.inName = lastName.inName
	return p, true
}

// splitNames cuts steps at each slash. Beside other bytes, ** is no more than *.
func splitNames(steps []step) (names [][]step) {
	for {
		end := slices.IndexFunc(steps, func(s step) bool { return s.isLiteral() && s.only == '/' })
		name := steps
		if end >= 0 {
			name = steps[:end]
		}
		if len(name) == 1 && name[0].stars == 2 {
			name = nil
		}
		names = append(names, name)
		if end < 0 {
			return names
		}
		steps = steps[end+1:]
	}
}

// Judge reports whether a pattern matches the entry, and if so, whether it is ignored.
// path is relative to the directory of the file.
func (patterns GitPatterns) Judge(path string, isDir bool) (ignored, matched bool) {
	name := lastNames(path, 1)
	namePrint := fingerprintOf(name)
	for i := len(patterns) - 1; i >= 0; i-- {
		switch p := &patterns[i]; {
		case p.dirOnly && !isDir, !namePrint.covers(p.inName):
		case p.anchored && matchNames(p.names, path), !p.anchored && matchSteps(p.names[0], name):
			return !p.negated, true
		}
	}
	return false, false
}

// matchNames lets only the latest ** take more on a mismatch, so the time is never exponential.
func matchNames(names [][]step, path string) bool {
	next, afterAny, untaken := 0, 0, ""
	for path != "" {
		name, rest, _ := strings.Cut(path, "/")
		switch {
		case next < len(names) && names[next] == nil:
			next++
			afterAny, untaken = next, path
		case next < len(names) && matchSteps(names[next], name):
			next, path = next+1, rest
		case afterAny > 0:
			_, untaken, _ = strings.Cut(untaken, "/")
			next, path = afterAny, untaken
		default:
			return false
		}
	}
	return next == len(names)
}
