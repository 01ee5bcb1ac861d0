package plan

import (
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// FoldKey is the same for names that some destination takes for one: by case,
// by Unicode form, or by trailing dots. It only finds suspects. The destination decides.
func FoldKey(name string) string {
	name = strings.TrimRight(name, ". ")
	if !strings.ContainsFunc(name, func(r rune) bool { return r > 127 }) {
		return strings.ToLower(name)
	}
	return cases.Fold().String(norm.NFD.String(strings.ToUpper(name)))
}
