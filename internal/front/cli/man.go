package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/internal/front/help"
)

const manEnding = `.SH EXIT STATUS
.TP
0
Done.
.TP
1
Some entries failed and the rest were done, or verify found a difference.
.TP
2
The command line is wrong, or the run was refused. Nothing was changed.
.TP
64
An engine or mode named on the command line is not available on this machine.
.TP
129, 130, 141, 143
Stopped by SIGHUP, SIGINT, a closed pipe or SIGTERM, after cleaning up.
.PP
ringsync rsync has the exit codes of rsync instead.
.SH SEE ALSO
.BR rsync (1),
.BR cp (1),
.BR io_uring (7),
and the pages in /usr/share/doc/ringsync.`

// manPage is made from the same definitions as --help. The page that urfave/cli
// makes leaves out descriptions and examples, and so all of rsync mode's flags.
func manPage(app *cli.App) string {
	var out strings.Builder
	// No hyphenation, which would break flags in two.
	fmt.Fprintf(&out, ".TH RINGSYNC 1\n.nh\n.ad l\n.SH NAME\nringsync, ringsync\\-rsync \\- %s\n", app.Usage)
	out.WriteString(".SH SYNOPSIS\n" + verbatim(app.UsageText+"\nringsync-rsync [flags] SRC... DEST") + ".SH COMMANDS\n")
	describeCommands(&out, rootCommand(app))
	return out.String() + manEnding
}

func describeCommands(out *strings.Builder, parent *cli.Command) {
	for _, command := range parent.VisibleCommands() {
		page := helpPage(command)
		fmt.Fprintf(out, ".SS %s\n%s.PP\n%s.\n", page.Name, verbatim(page.Usage), roff(strings.ToUpper(page.Summary[:1])+page.Summary[1:]))
		for paragraph := range strings.SplitSeq(page.Description, "\n\n") {
			describeParagraph(out, paragraph)
		}
		for _, group := range page.Groups {
			describeGroup(out, group)
		}
		describeCommands(out, command)
	}
}

func describeParagraph(out *strings.Builder, paragraph string) {
	if paragraph == "" {
		return
	}
	out.WriteString(".PP\n")
	for line := range strings.SplitSeq(paragraph, "\n") {
		if strings.HasPrefix(line, " ") {
			out.WriteString(verbatim(line))
		} else {
			out.WriteString(roff(line) + "\n")
		}
	}
}

func describeGroup(out *strings.Builder, group help.Group) {
	if group.Heading != "" {
		fmt.Fprintf(out, ".PP\n\\fI%s\\fR\n", roff(group.Heading))
	}
	for _, flag := range group.Flags {
		fmt.Fprintf(out, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(strings.Join(flag.Names, ", ")), roff(flag.Value), roff(flag.Usage))
	}
}

// verbatim keeps lines apart, within what man's margins leave of 80 columns.
func verbatim(lines string) string { return ".nf\n" + roff(help.Text(lines, 71)) + "\n.fi\n" }

// roff also keeps quotes and tildes plain, so that an example can be pasted.
func roff(s string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "~", `\(ti`, "\n", "\n\\&").Replace(s)
}
