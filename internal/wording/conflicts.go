package wording

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
)

// conflicts gives their number and the first names. Neighbours with one cause share it.
func conflicts(p *problem.Problem) string {
	var list strings.Builder
	list.WriteString(english.Plural(int(p.Count), "conflict", ""))
	named, separator := min(len(p.Examples), len(p.Causes)), ": "
	for i, cause := range p.Causes[:named] {
		list.WriteString(separator + text.Quote(p.Examples[i]))
		if separator = ", "; i == named-1 || p.Causes[i+1] != cause {
			list.WriteString(" (" + template(cause) + ")")
		}
	}
	if more := p.Count - int64(named); more > 0 {
		fmt.Fprintf(&list, ", and %d more, which sync -n lists", more)
	}
	return list.String()
}
