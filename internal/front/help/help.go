// Package help lays out the text of --help. It is the one place that wraps lines.
package help

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"
)

const (
	// Width is the most columns that a line of help takes.
	Width = 100
	// Height is the most lines that a short help takes.
	Height = 60

	margin = "   "
	// A longer term gets a line of its own, so that it does not squeeze the whole table.
	longestTerm = 30
)

// Flag is a flag as the help, the manual and the completions show it.
type Flag struct {
	Names []string // with their dashes
	Value string   // what it takes, such as FILE, if anything
	Usage string
}

// Group is the flags under one heading, which may be empty.
type Group struct {
	Heading string
	Flags   []Flag
}

// Row is a term, and what it means.
type Row struct{ Term, Meaning string }

// Page is the help of one command.
type Page struct {
	Name, Summary, Usage, Description string
	Commands                          []Row
	Groups                            []Group

	isShortened bool
}

// Short returns the page itself if that fits. Otherwise the description ends with its examples, and only the common flags stay.
func (p Page) Short(common []string) Page {
	if strings.Count(p.String(), "\n") < Height {
		return p
	}
	paragraphs := strings.Split(p.Description, "\n\n")
	if examples := slices.IndexFunc(paragraphs, func(text string) bool { return strings.HasPrefix(text, " ") }); examples >= 0 {
		p.Description = strings.Join(paragraphs[:examples+1], "\n\n")
	}
	var kept Group
	for _, group := range p.Groups {
		for _, flag := range group.Flags {
			if slices.ContainsFunc(flag.Names, func(name string) bool { return slices.Contains(common, name) }) {
				kept.Flags = append(kept.Flags, flag)
			}
		}
	}
	p.Groups, p.isShortened = []Group{kept}, true
	return p
}

func (p Page) String() string {
	var sections []string
	add := func(title, body string) {
		if body != "" {
			sections = append(sections, title+":\n"+indent(body))
		}
	}
	const width = Width - len(margin)
	add("NAME", hang(p.Name+" - ", p.Summary, width))
	add("USAGE", Text(p.Usage, width))
	add("DESCRIPTION", Text(p.Description, width))
	add("COMMANDS", table(p.Commands, width))
	var groups []string
	for _, group := range p.Groups {
		groups = append(groups, group.text(width))
	}
	add("OPTIONS", strings.Join(groups, "\n\n"))
	if p.isShortened {
		sections = append(sections, "For the rest, see '"+p.Name+" --help-all' or 'man ringsync'.")
	}
	return strings.Join(sections, "\n\n")
}

func (g Group) text(width int) string {
	var rows []Row
	for _, flag := range g.Flags {
		rows = append(rows, Row{flag.term(), flag.Usage})
	}
	if g.Heading == "" {
		return table(rows, width)
	}
	return g.Heading + "\n\n" + table(rows, width)
}

// term attaches a value that is typed as it stands, as in --info=progress2.
func (f Flag) term() string {
	names := strings.Join(f.Names, ", ")
	if f.Value != strings.ToUpper(f.Value) {
		return names + "=" + f.Value
	}
	return strings.TrimSpace(names + " " + f.Value)
}

func table(rows []Row, width int) string {
	column := 0
	for _, row := range rows {
		if len(row.Term) <= longestTerm {
			column = max(column, len(row.Term))
		}
	}
	var lines []string
	for _, row := range rows {
		if len(row.Term) > column {
			lines = append(lines, row.Term)
			row.Term = ""
		}
		lines = append(lines, hang(fmt.Sprintf("%-*s  ", column, row.Term), row.Meaning, width))
	}
	return strings.Join(lines, "\n")
}

// Text wraps the lines that are too long. An indented line is an example, or a row of a table.
func Text(text string, width int) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if len(line) <= width {
			continue
		}
		content := strings.TrimLeft(line, " ")
		lead := line[:len(line)-len(content)]
		gap := strings.LastIndex(content, "  ")
		switch {
		case lead == "":
			lines[i] = hang("", line, width)
		case gap >= 0 && len(lead)+gap < width/2:
			lines[i] = hang(lead+content[:gap+2], content[gap+2:], width)
		default: // the backslash keeps a command whole when it is pasted
			const joint = " \\\n  "
			lines[i] = strings.ReplaceAll(hang(lead, content, width-len(joint)), "\n", joint)
		}
	}
	return strings.Join(lines, "\n")
}

// hang wraps text to the right of lead.
func hang(lead, text string, width int) string {
	wrapped := wordwrap.WrapString(text, uint(width-len(lead)))
	return lead + strings.ReplaceAll(wrapped, "\n", "\n"+strings.Repeat(" ", len(lead)))
}

func indent(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if line != "\n" {
			out.WriteString(margin)
		}
		out.WriteString(line)
	}
	return out.String()
}
