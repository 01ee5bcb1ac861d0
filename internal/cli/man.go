package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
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
	fmt.Fprintf(&out, ".TH RINGSYNC 1\n.SH NAME\nringsync \\- %s\n.SH SYNOPSIS\n%s\n.SH COMMANDS\n", roff(app.Usage), roff(app.UsageText))
	describeCommands(&out, app.Commands)
	return out.String() + manEnding
}

func describeCommands(out *strings.Builder, commands []*cli.Command) {
	for _, command := range commands {
		fmt.Fprintf(out, ".SS %s\n.nf\n%s\n.fi\n.PP\n%s.\n.PP\n", command.HelpName, roff(command.UsageText), roff(strings.ToUpper(command.Usage[:1])+command.Usage[1:]))
		for line := range strings.SplitSeq(command.Description, "\n") {
			switch {
			case line == "":
				out.WriteString(".PP\n")
			case line[0] == ' ':
				out.WriteString(".nf\n" + roff(line) + "\n.fi\n")
			default:
				out.WriteString(roff(line) + "\n")
			}
		}
		for _, flag := range helpFor(command.Flags) {
			names := "--" + flag.long
			if flag.short != "" {
				names = "-" + flag.short + ", " + names
			}
			fmt.Fprintf(out, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(names), flag.value, roff(flag.usage))
		}
		describeCommands(out, command.Subcommands)
	}
}

func roff(s string) string { return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`).Replace(s) }
