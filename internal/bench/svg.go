package bench

import (
	"fmt"
	"html"
	"strings"
)

// SVG returns the report as a bar chart, each table to its own scale.
func (r Report) SVG() string {
	const width, barsFrom, barsWidth, line = 720, 130, 450, 20
	var body strings.Builder
	y := 0
	label := func(x int, attributes, content string) {
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\" %s>%s</text>\n", x, y, attributes, html.EscapeString(content))
	}
	for _, t := range r.Tables {
		y += line + 10
		label(12, `font-weight="bold"`, t.title())
		slowest := 0.0
		for _, row := range t.Rows {
			slowest = max(slowest, row.Median)
		}
		for _, row := range t.Rows {
			y += line
			label(barsFrom-8, `text-anchor="end"`, row.Name)
			if row.Error != "" {
				label(barsFrom, "", "failed")
				continue
			}
			colour := map[string]string{engines: "#7fa8d9", ladder: "#b5cce8", peers: "#b0b0b0"}[row.Group]
			if row.Name == reference {
				colour = "#1f5fb0"
			}
			length := int(row.Median / slowest * barsWidth)
			fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"14\" fill=\"%s\"/>\n", barsFrom, y-12, length, colour)
			label(barsFrom+length+6, "", fmt.Sprintf("%.3g s (%.1f×)", row.Median, row.Ratio))
		}
	}
	y += line + 10
	label(12, `font-size="11"`, "Shorter is better. "+r.conditions()+".")
	if r.Cold != "" {
		y += 15
		label(12, `font-size="11"`, "Cold: "+r.Cold+".")
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#222">`+
		"\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n%s</svg>\n", width, y+12, &body)
}
