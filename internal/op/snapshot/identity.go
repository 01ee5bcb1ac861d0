package snapshot

import (
	"fmt"
	"strings"

	"ringsync/internal/model/text"
	"ringsync/internal/request"
)

// isOf reports whether the snapshots so far are of this source. Several sources are the same as long as one of them is, since a glob gains and loses names.
func (s series) isOf(source *request.Snapshotting) bool {
	if strings.HasSuffix(s.Source, "\n") && strings.HasSuffix(source.Of, "\n") {
		earlier := map[string]bool{}
		for line := range strings.Lines(s.Source) {
			earlier[line] = true
		}
		for line := range strings.Lines(source.Of) {
			if earlier[line] {
				return true
			}
		}
	}
	return s.Source == source.Of || !s.Exact && s.Source == source.OfAnyUser
}

// describeSource quotes the name of a source, or the first of several.
func describeSource(name string) string {
	first, rest, isSeveral := strings.Cut(name, "\n")
	if !isSeveral {
		return text.Quote(name)
	}
	return fmt.Sprintf("%s under its own name, with %d more", text.Quote(first), strings.Count(rest, "\n"))
}
