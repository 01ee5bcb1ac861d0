package bench

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"ringsync/internal/bench/slowmount"
)

// The chart has a background of its own, since a page's theme need not be the
// one that the browser reports.
const chartStyle = `<style>
.page{fill:#fff} text{fill:#1f2328} .note{fill:#59636e;font-size:11px} .strong{font-weight:bold}
.ours{fill:#3b8eea} .variant{fill:#a8cdf5} .peer{fill:#c3c9d0} .spread{stroke:#1f2328;fill:none}
@media (prefers-color-scheme:dark){
.page{fill:#0d1117} text{fill:#e6edf3} .note{fill:#9aa4af}
.ours{fill:#2f7de1} .variant{fill:#2b4f7e} .peer{fill:#4d5560} .spread{stroke:#e6edf3}
}
</style>`

// Measures of the chart, in pixels.
const (
	margin      = 16
	lineHeight  = 20
	letterWidth = 8 // generous, as the font is the reader's
	barsWidth   = 430
	timeWidth   = 75
	ratioWidth  = 130
)

// chart is drawn from the top down.
type chart struct {
	body     strings.Builder
	y        int // the baseline of the current line
	barsFrom int
}

// SVG returns the report as a bar chart, each table to its own scale.
func (r Report) SVG() string {
	c := &chart{barsFrom: 100}
	for _, t := range r.Tables {
		for _, row := range t.Rows {
			c.barsFrom = max(c.barsFrom, 2*margin+letterWidth*utf8.RuneCountInString(row.label()))
		}
	}
	for _, t := range r.Tables {
		c.table(t)
	}
	c.y += margin
	c.note("Shorter is better. A bar is the median time. Its line spans the fastest to the slowest run. Each group has its own scale.")
	c.note("A copy is timed until it is on the disk, so a command that does not flush is followed by sync -f.")
	c.note(r.conditions() + ".")
	if r.Cold != "" {
		c.note("Not cached: " + r.Cold + ".")
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="13">
%[3]s
<rect class="page" width="100%%" height="100%%" rx="6"/>
%[4]s</svg>
`, c.width(), c.y+margin, chartStyle, &c.body)
}

func (c *chart) width() int { return c.barsFrom + barsWidth + timeWidth + ratioWidth + margin }

func (c *chart) text(x int, anchor, class, content string) {
	fmt.Fprintf(&c.body, "<text x=\"%d\" y=\"%d\" text-anchor=%q class=%q>%s</text>\n", x, c.y, anchor, class, html.EscapeString(content))
}

func (c *chart) note(content string) {
	c.y += 15
	c.text(margin, "start", "note", content)
}

func (c *chart) table(t Table) {
	c.y += lineHeight + 12
	c.text(c.width()-margin, "end", "note", t.title())
	c.text(margin, "start", "strong", t.heading())
	c.y += 2
	longest := slices.MaxFunc(t.Rows, func(a, b Row) int { return cmp.Compare(a.Max, b.Max) }).Max
	for _, row := range t.Rows {
		c.y += lineHeight
		c.text(c.barsFrom-8, "end", "", row.label())
		if row.Error == "" {
			c.bar(row, longest)
		} else {
			c.text(c.barsFrom, "start", "", "failed")
		}
	}
}

func (c *chart) bar(row Row, longest float64) {
	length := func(seconds float64) int { return int(seconds / longest * barsWidth) }
	class := "variant"
	if row.Name == reference {
		class = "ours"
	} else if row.Group == peers {
		class = "peer"
	}
	fmt.Fprintf(&c.body, "<rect class=%q x=\"%d\" y=\"%d\" width=\"%d\" height=\"14\"/>\n", class, c.barsFrom, c.y-12, max(1, length(row.Median)))
	fmt.Fprintf(&c.body, "<path class=\"spread\" d=\"M%d %dv8m0 -4H%dm0 -4v8\"/>\n", c.barsFrom+length(row.Min), c.y-9, c.barsFrom+length(row.Max))
	c.text(c.barsFrom+barsWidth+timeWidth, "end", "", duration(row.Median))
	if row.Name != reference && row.Ratio > 0 {
		c.text(c.width()-margin, "end", "", fmt.Sprintf("%.2f× as long", row.Ratio))
	}
}

func duration(seconds float64) string {
	if seconds < 1 {
		return fmt.Sprintf("%.0f ms", seconds*1000)
	}
	return fmt.Sprintf("%.2f s", seconds)
}

// heading says what was measured, to a reader who knows no workload or mode by name.
func (t Table) heading() string {
	return cmp.Or(t.described, humanize.Comma(t.Files)+" files") + ", " + map[Mode]string{
		Warm:            "cached",
		Cold:            "not cached",
		Update:          "one in ten replaced",
		Busy:            "beside 1 GiB that another program has not flushed",
		Slow:            fmt.Sprintf("to a simulated file server (%d ms)", slowmount.Delay.Milliseconds()),
		Unchanged:       "nothing changed",
		UnchangedCold:   "nothing changed, not cached",
		Verify:          "compared with a copy",
		Hash:            "hashed by SHA-256",
		SlowSource:      fmt.Sprintf("from a simulated file server (%d ms)", slowmount.Delay.Milliseconds()),
		Remote:          "pushed over SSH",
		RemoteUnchanged: "over SSH, nothing changed",
		RemotePull:      "pulled over SSH",
		Snapshot:        "a snapshot with 1% changed",
		SnapshotRemove:  "a snapshot removed",
		SnapshotCheck:   "a snapshot checked",
		InPlace:         "a few blocks updated in place",
		RemoteBlocks:    "over SSH, 1% rewritten",
		RemoteInsert:    "over SSH, 100 bytes inserted",
		RemoteAES:       "pushed over SSH with AES-GCM",
		RemoteDense:     "over SSH, shifted and edited throughout",
		RemoteShuffled:  "over SSH, records shuffled",
		RemoteReplaced:  "over SSH, all rewritten",
		RemoteRenamed:   "over SSH, a directory renamed",
	}[t.Mode]
}

// label spells out the names that mean nothing without the help.
func (row Row) label() string {
	switch {
	case row.Group == jobs:
		return "ringsync -j " + strings.TrimPrefix(row.Name, "j")
	case row.Name == "as-rsync":
		return "ringsync rsync"
	case row.Name == unflushed:
		return "ringsync --no-fsync"
	case row.Name == "rsync-fsync":
		return "rsync --fsync"
	case row.Name == "rsync-HAX":
		return "rsync -aHAX"
	case row.Name == "rsync-noinc":
		return "rsync --no-inc-recursive"
	case row.Name == "rsync-z-noinc":
		return "rsync -z --no-inc-recursive"
	}
	return row.Name
}
