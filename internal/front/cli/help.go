package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/internal/front/argv"
	"ringsync/internal/front/help"
	"ringsync/internal/front/rsync"
)

// helpPage is our own because urfave/cli sorts flags by the alphabet, and does not wrap them.
func helpPage(command *cli.Command) help.Page {
	if command.Name == "rsync" {
		return rsync.Help()
	}
	page := help.Page{
		Name: command.HelpName, Summary: command.Usage, Usage: command.UsageText, Description: command.Description,
		Groups: flagGroups(command.Flags),
	}
	for _, sub := range command.VisibleCommands() {
		page.Commands = append(page.Commands, help.Row{Term: sub.Name, Meaning: sub.Usage})
	}
	return page
}

// helpText is the help of the command at a path that normalize has checked.
func helpText(command *cli.Command, path []string) string {
	for _, name := range path {
		command = command.Command(name)
	}
	page := helpPage(command)
	if len(page.Groups) == 0 {
		page.Groups = []help.Group{{}}
	}
	if first := &page.Groups[0]; len(page.Groups) == 1 && first.Heading == "" {
		first.Flags = append(first.Flags, describeFlag(cli.HelpFlag))
	}
	return page.String()
}

// flagGroups keeps the order in which the flags are declared, but for the groups that few people need.
func flagGroups(flags []cli.Flag) (groups []help.Group) {
	for _, flag := range flags {
		if flag == cli.HelpFlag { // urfave/cli adds it to the command that runs
			continue
		}
		heading := ""
		if grouped, ok := flag.(cli.CategorizableFlag); ok {
			heading = grouped.GetCategory()
		}
		i := slices.IndexFunc(groups, func(group help.Group) bool { return group.Heading == heading })
		if i < 0 {
			i = len(groups)
			groups = append(groups, help.Group{Heading: heading})
		}
		groups[i].Flags = append(groups[i].Flags, describeFlag(flag))
	}
	last := []string{"With [user@]host:path", "Using what is there", "Tuning"}
	rank := func(group help.Group) int {
		return slices.IndexFunc(last, func(start string) bool { return strings.HasPrefix(group.Heading, start) })
	}
	slices.SortStableFunc(groups, func(a, b help.Group) int { return cmp.Compare(rank(a), rank(b)) })
	return groups
}

// describeFlag names the value after the word that the usage has in backquotes.
func describeFlag(flag cli.Flag) (described help.Flag) {
	for _, name := range flag.Names() {
		described.Names = append(described.Names, argv.Spell(name))
	}
	documented, ok := flag.(cli.DocGenerationFlag)
	if !ok {
		return described
	}
	parts := strings.Split(documented.GetUsage(), "`")
	described.Usage = strings.Join(parts, "")
	switch {
	case documented.TakesValue() && len(parts) >= 3:
		described.Value = parts[1]
	case documented.TakesValue():
		described.Value = "VALUE"
	}
	return described
}
