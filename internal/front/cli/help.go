package cli

import (
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/internal/front/argv"
	"ringsync/internal/front/help"
	"ringsync/internal/front/rsync"
)

type helpLength int

const (
	noHelp helpLength = iota
	shortHelp
	wholeHelp
)

func helpAskedBy(flag string) helpLength {
	return map[string]helpLength{"-h": shortHelp, "--help": shortHelp, "--help-all": wholeHelp}[flag]
}

// commonFlags is those that stay in a help that is too long to show whole.
func commonFlags(command string) []string {
	const everywhere = "--exclude --include --exclude-from --one-file-system --checksum --dry-run --verbose --quiet --delete --backup-dir --rsh --bwlimit "
	switch command {
	case "rsync":
		return strings.Fields(everywhere + `--archive --recursive --relative --hard-links --acls --xattrs --sparse --files-from --update
			--link-dest --progress --partial -P --remove-source-files --itemize-changes --stats --human-readable`)
	case "bench":
		return strings.Fields("--workload --mode --cases --only --runs --scratch --drop-caches --json --svg")
	}
	return strings.Fields(everywhere + `--into --gitignore --exclude-if-present --update --overwrite --json --mkpath --also --verify --manifest --strict --sudo
		--keep-last --keep-daily --keep-weekly --keep-monthly --keep-yearly --list --versions --check --repair --prune --archive`)
}

// helpPage is our own because urfave/cli sorts flags by the alphabet, and does not wrap them.
func helpPage(command *cli.Command) help.Page {
	if command.Name == "rsync" {
		return rsync.Help()
	}
	page := help.Page{
		Name: command.HelpName, Summary: command.Usage, Usage: command.UsageText, Description: command.Description,
		Groups: flagGroups(rowsOf(command)),
	}
	for _, sub := range command.VisibleCommands() {
		page.Commands = append(page.Commands, help.Row{Term: sub.Name, Meaning: sub.Usage})
	}
	return page
}

// helpText is the help of the command at a path that readLine has checked.
func helpText(command *cli.Command, path []string, length helpLength) string {
	for _, name := range path {
		command = command.Command(name)
	}
	page := helpPage(command)
	if len(page.Groups) == 0 {
		page.Groups = []help.Group{{}}
	}
	if first := &page.Groups[0]; len(page.Groups) == 1 && first.Heading == "" {
		first.Flags = append(first.Flags, describeFlag(helpFlag()))
	}
	if length == shortHelp {
		page = page.Short(commonFlags(command.Name))
	}
	return page.String()
}

// flagGroups keeps the order in which the flags are declared.
func flagGroups(rows []*flag) (groups []help.Group) {
	for i, f := range rows {
		if i == 0 || f.group != rows[i-1].group {
			groups = append(groups, help.Group{Heading: f.group})
		}
		last := &groups[len(groups)-1]
		last.Flags = append(last.Flags, describeFlag(f))
	}
	return groups
}

func describeFlag(f *flag) help.Flag {
	parts := strings.Split(f.usage, "`")
	described := help.Flag{Usage: strings.Join(parts, "")}
	for _, name := range f.Names() {
		described.Names = append(described.Names, argv.Spell(name))
	}
	if f.takesValue() {
		described.Value = parts[1]
	}
	return described
}
