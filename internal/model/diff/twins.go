package diff

import (
	"slices"

	"ringsync/internal/model/meta"
)

// FindTwin returns a new path that only B has too, but in another Unicode form, or nothing.
func FindTwin(differences []*Difference) string {
	extras := map[string]bool{}
	for _, d := range differences {
		if d.Kind == Extra && meta.OtherForms(d.Path) != nil {
			extras[d.Path] = true
		}
	}
	for _, d := range differences {
		if d.Kind == New && slices.ContainsFunc(meta.OtherForms(d.Path), func(form string) bool { return extras[form] }) {
			return d.Path
		}
	}
	return ""
}
