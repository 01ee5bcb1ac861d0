package filter

import (
	"errors"
	"io"
	"slices"
)

// Lines returns rules that have been read as plain data, each in the syntax of --filter.
// The files that they merged are written out, so another machine needs none of them.
func (r *Rules) Lines() []string {
	lines := make([]string, len(r.list))
	for i, one := range r.list {
		if m := one.perDir; m != nil {
			lines[i] = ":" + letter(m.only == exclude, "-") + letter(m.only == include, "+") + letter(m.noInherit, "n") + letter(m.isCVS, "C") +
				m.defaults.letters() + " " + m.scanFrom + m.name
		} else {
			lines[i] = letter(one.kind == exclude, "-") + letter(one.kind == include, "+") + one.letters() + " " + one.given
		}
	}
	return lines
}

func (m modifiers) letters() string {
	return letter(m.sides&sending != 0, "s") + letter(m.sides&receiving != 0, "r") + letter(m.negated, "!") + letter(m.perishable, "p") + letter(m.xattr, "x")
}

func letter(isSet bool, spelled string) string {
	if isSet {
		return spelled
	}
	return ""
}

// FromLines is the reverse of Lines. It opens no file, since the lines may be a peer's.
func FromLines(lines []string, nul bool, cvs CVS) (*Rules, error) {
	r := &Rules{NUL: nul}
	for _, line := range lines {
		if err := r.Add(line, func(string) (io.ReadCloser, error) { return nil, errors.ErrUnsupported }); err != nil {
			return nil, err
		}
	}
	r.CVS = cvs
	return r, nil
}

// ReadsFiles reports whether any rule is a dir-merge.
func (r *Rules) ReadsFiles() bool { return slices.ContainsFunc(r.list, isDirMerge) }

// BeforeFiles returns the rules ahead of the first dir-merge. What they exclude, no file in a tree can bring back.
func (r *Rules) BeforeFiles() *Rules {
	first := *r
	if at := slices.IndexFunc(r.list, isDirMerge); at >= 0 {
		first.list, first.hasDirMerge = r.list[:at], false
	}
	return &first
}
