package filter

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// pattern is one of rsync's wildcard patterns. It is matched as a regular
// expression, which takes linear time whatever a user writes.
type pattern struct {
	dirOnly  bool
	nameOnly bool   // it sees only the last component
	anchored bool   // it must match from the root
	suffix   string // every match ends with this, which rules most paths out cheaply

	wildcards *regexp.Regexp // nil if suffix is the whole pattern
	andBelow  bool           // it ended in ***, so dir/*** matches dir too
}

func compile(text string) (p pattern, err error) {
	if len(text) > 1 {
		text, p.dirOnly = strings.CutSuffix(text, "/")
	}
	p.nameOnly = !strings.Contains(text, "/") && !strings.Contains(text, "**")
	text, p.anchored = strings.CutPrefix(text, "/")
	if !strings.ContainsAny(text, "*?[") { // a backslash is then an ordinary byte
		p.suffix = text
		return p, nil
	}

	p.andBelow = strings.HasSuffix(text, "***")
	p.suffix = text[strings.LastIndexAny(text, `*?]\`)+1:]
	start := `(?:^|/)`
	if p.anchored {
		start = `^`
	} else if rest := strings.TrimLeft(text, "*"); strings.HasPrefix(text, "**") && strings.HasPrefix(rest, "/") {
		text = rest[1:] // **/name matches at the top too
	}
	body, err := translate(text)
	if err != nil {
		return p, err
	}
	p.suffix = strings.TrimPrefix(p.suffix, "/")
	p.wildcards, err = regexp.Compile(`(?s)` + start + body + `$`)
	return p, err
}

func (p *pattern) matches(path string, isDir bool) bool {
	if p.dirOnly && !isDir || !strings.HasSuffix(path, p.suffix) {
		return false
	}
	if p.wildcards == nil {
		before := path[:len(path)-len(p.suffix)]
		return before == "" || !p.anchored && strings.HasSuffix(before, "/")
	}
	if p.nameOnly {
		path = path[strings.LastIndexByte(path, '/')+1:]
	}
	if p.andBelow && isDir {
		path += "/"
	}
	return p.wildcards.MatchString(bytesAsRunes(path))
}

// bytesAsRunes lets regexp, which reads UTF-8, match byte by byte as rsync does.
func bytesAsRunes(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return s
	}
	runes := make([]rune, len(s))
	for i := range len(s) {
		runes[i] = rune(s[i])
	}
	return string(runes)
}

func literal(b byte) string { return fmt.Sprintf(`\x{%x}`, b) }

// translate turns wildcards into a regular expression.
func translate(text string) (string, error) {
	var out strings.Builder
	for text != "" {
		piece, used := literal(text[0]), 1
		switch text[0] {
		case '*':
			piece, used = `[^/]*`, len(text)-len(strings.TrimLeft(text, "*"))
			if used > 1 {
				piece = `.*`
			}
		case '?':
			piece = `[^/]`
		case '\\':
			if len(text) == 1 {
				return "", errors.New(`the pattern ends in a lone \`)
			}
			piece, used = literal(text[1]), 2
		case '[':
			var err error
			if piece, used, err = translateClass(text); err != nil {
				return "", err
			}
		}
		out.WriteString(piece)
		text = text[used:]
	}
	return out.String(), nil
}

// translateClass reads the [...] that text starts with. No class matches a slash.
func translateClass(text string) (class string, used int, err error) {
	var members [256]bool
	negated := strings.HasPrefix(text, "[!") || strings.HasPrefix(text, "[^")
	first := 1
	if negated {
		first++
	}
	next := func() byte { // one member, which may be escaped
		if text[used] == '\\' && used+1 < len(text) {
			used++
		}
		used++
		return text[used-1]
	}
	for used = first; used < len(text) && (used == first || text[used] != ']'); {
		if end := strings.IndexByte(text[used:], ']'); strings.HasPrefix(text[used:], "[:") && end > 2 && text[used+end-1] == ':' {
			if err := addNamedClass(&members, text[used+2:used+end-1]); err != nil {
				return "", 0, err
			}
			used += end + 1
			continue
		}
		low := next()
		members[low] = true
		if used+1 < len(text) && text[used] == '-' && text[used+1] != ']' {
			used++
			for b, high := int(low), int(next()); b <= high; b++ {
				members[b] = true
			}
		}
	}
	if used == len(text) {
		return "", 0, errors.New(`the pattern has a [ with no ]; write \[ for the character itself`)
	}

	class = `[\x{100}` // no byte matches this, but a class may not be empty
	for b, member := range members {
		if member != negated && b != '/' {
			class += literal(byte(b))
		}
	}
	return class + "]", used + 1, nil
}

func addNamedClass(members *[256]bool, name string) error {
	const known = " alnum alpha blank cntrl digit graph lower print punct space upper xdigit "
	if strings.Contains(name, " ") || !strings.Contains(known, " "+name+" ") {
		return fmt.Errorf("the pattern has an unknown class %q", "[:"+name+":]")
	}
	class := regexp.MustCompile("[[:" + name + ":]]")
	for b := range utf8.RuneSelf {
		members[b] = members[b] || class.Match([]byte{byte(b)})
	}
	return nil
}
