package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"github.com/xrash/smetrics"

	"ringsync/internal/front/rsync"
)

// cpOnly is the long flags of cp that rsync lacks.
const cpOnly = `--attributes-only --context --copy-contents --dereference --interactive --keep-directory-symlink --link --no-clobber
--no-dereference --no-preserve --no-target-directory --parents --preserve --reflink --remove-destination --strip-trailing-slashes
--symbolic-link --target-directory`

const useRsyncMode = " (for rsync's flags, use 'ringsync rsync')"

// flagHint says what to do about a flag that a command lacks. A real flag, of
// whichever program, is no slip: the flag that looks most like it means something else.
func flagHint(root, command *cli.Command, typed string, args []string) string {
	own := flagSpellings(command)
	for _, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); len(name) > 2 && strings.HasPrefix(name, typed) && slices.Contains(own, "-"+name) {
			return didYouMean("-" + name)
		}
	}
	supported, unsupported := rsync.Supported(), rsync.Unsupported()
	known := slices.Concat(own, everySpelling(root), supported, unsupported, strings.Fields(cpOnly))
	switch {
	case !slices.Contains(known, typed):
		if meant := intended(typed, known); slices.Contains(own, meant) {
			return didYouMean(meant)
		}
	case !hasFlag(command, "exclude"): // it does not work on trees, so nobody took it for sync or rsync
	case typed == "--remove-source-files" && command.Name != "move":
		return " (use 'ringsync move')"
	case hasFlag(root.Command("sync"), strings.TrimLeft(typed, "-")):
		return " (it is a flag of 'ringsync sync')"
	case slices.Contains(supported, typed):
		return useRsyncMode
	case slices.Contains(unsupported, typed):
		return " (rsync has it, and ringsync does not)"
	}
	return ""
}

func didYouMean(word string) string {
	if word == "" {
		return ""
	}
	return " (did you mean " + word + "?)"
}

// intended returns the known word that typed is one slip away from, or else the
// start of. If there are several it returns none, as they may be opposites.
func intended(typed string, known []string) string {
	if len(strings.TrimLeft(typed, "-")) < 3 {
		return ""
	}
	typed = strings.ReplaceAll(strings.ToLower(typed), "_", "-")
	for _, matches := range []func(word string) bool{
		func(word string) bool { return word == typed },
		func(word string) bool { return oneSlipApart(typed, word) },
		func(word string) bool { return strings.HasPrefix(word, typed) },
	} {
		found := slices.DeleteFunc(slices.Clone(known), func(word string) bool { return !matches(word) })
		slices.Sort(found)
		switch found = slices.Compact(found); {
		case len(found) == 1:
			return found[0]
		case len(found) > 1:
			return ""
		}
	}
	return ""
}

// oneSlipApart allows one letter to be added, lost, changed or moved. Two added could be "no" or "un".
func oneSlipApart(a, b string) bool {
	return max(len(a)-len(b), len(b)-len(a)) <= 1 && smetrics.WagnerFischer(a, b, 1, 1, 2) <= 2
}

func hasFlag(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool { return slices.Contains(flag.Names(), name) })
}

func flagSpellings(command *cli.Command) []string {
	names := []string{"--help", "--help-all"}
	for _, flag := range rowsOf(command) {
		names = append(names, describeFlag(flag).Names...)
	}
	return names
}

func everySpelling(command *cli.Command) []string {
	names := flagSpellings(command)
	for _, sub := range command.Subcommands {
		names = append(names, everySpelling(sub)...)
	}
	return names
}
