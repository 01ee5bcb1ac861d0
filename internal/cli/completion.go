package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/engine"
)

// completion is the words that may follow one command, such as "lab serve".
type completion struct {
	command  string
	commands []*cli.Command
	flags    []flagHelp
}

// flagHelp is a flag as the manual and the completions show it.
type flagHelp struct {
	long, short, value, usage string
}

func helpFor(flags []cli.Flag) (all []flagHelp) {
	for _, flag := range flags {
		documented, ok := flag.(cli.DocGenerationFlag)
		if !ok || flag.Names()[0] == "help" {
			continue
		}
		help := flagHelp{long: flag.Names()[0], short: strings.Join(flag.Names()[1:], ""), usage: strings.ReplaceAll(documented.GetUsage(), "`", "")}
		if parts := strings.Split(documented.GetUsage(), "`"); len(parts) == 3 {
			help.value = parts[1]
		}
		all = append(all, help)
	}
	return all
}

// completions lists subcommands before their parent, so the first match is the best.
func completions(path string, command *cli.Command) (all []completion) {
	for _, sub := range command.Subcommands {
		all = append(all, completions(strings.TrimSpace(path+" "+sub.Name), sub)...)
	}
	return append(all, completion{path, command.Subcommands, append(helpFor(command.Flags), flagHelp{long: "help", usage: "show help"})})
}

func fixedValues() [][2]string {
	return [][2]string{
		{"--engine", strings.Join(engine.Names(), " ")}, {"--reflink", "auto never"}, {"--model", "epoll uring"}, {"--proto", "echo http"},
		{"completion", "bash zsh fish"},
	}
}

// shellCases is the part that bash and zsh share: it sets $offer from $line, $previous and $current.
func shellCases(all []completion) string {
	var out strings.Builder
	out.WriteString("\tcase $line in\n")
	for _, c := range all {
		var commands, flags []string
		for _, sub := range c.commands {
			commands = append(commands, sub.Name)
		}
		for _, flag := range c.flags {
			flags = append(flags, "--"+flag.long)
		}
		fmt.Fprintf(&out, "\t'%s'*) offer='%s' flags='%s' ;;\n", strings.TrimLeft(c.command+" ", " "), strings.Join(commands, " "), strings.Join(flags, " "))
	}
	out.WriteString("\tesac\n\tcase $previous in\n")
	for _, fixed := range fixedValues() {
		fmt.Fprintf(&out, "\t%s) offer='%s' ;;\n", fixed[0], fixed[1])
	}
	return out.String() + "\tesac\n\tcase $current in -*) offer=$flags ;; esac\n"
}

func bashCompletion(all []completion) string {
	return `_ringsync() {
	local line="${COMP_WORDS[*]:1:COMP_CWORD-1} " current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} offer flags
` + shellCases(all) + `	mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$current")
}
complete -o default -F _ringsync ringsync`
}

func zshCompletion(all []completion) string {
	return `#compdef ringsync
_ringsync() {
	local line="${words[2,CURRENT-1]} " current=${words[CURRENT]} previous=${words[CURRENT-1]} offer flags
` + shellCases(all) + `	if [[ -n $offer ]]; then compadd -- ${=offer}; else _files; fi
}
if [[ ${funcstack[1]} = _ringsync ]]; then _ringsync; else compdef _ringsync ringsync; fi`
}

// fishCompletion is our own because urfave/cli's offers no values for flags,
// and takes an operand named like a command for that command.
func fishCompletion(all []completion) string {
	quote := func(s string) string { return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(s) + "'" }
	var lines []string
	add := func(pattern, rest string) {
		lines = append(lines, fmt.Sprintf(`complete -c ringsync -n 'string match -q -- "%s" "$(commandline -opc | tail -n +2 | string join " ")"' %s`, pattern, rest))
	}
	for _, c := range all {
		for _, sub := range c.commands {
			add(c.command, "-f -a "+sub.Name+" -d "+quote(sub.Usage))
		}
		for _, flag := range c.flags {
			rest := "-l " + flag.long + " -d " + quote(flag.usage)
			if flag.short != "" {
				rest += " -s " + flag.short
			}
			if i := slices.IndexFunc(fixedValues(), func(fixed [2]string) bool { return fixed[0] == "--"+flag.long }); i >= 0 {
				rest += " -x -a " + quote(fixedValues()[i][1])
			} else if flag.value != "" {
				rest += " -r"
			}
			add(c.command+"*", rest)
		}
	}
	add("completion", "-f -a 'bash zsh fish'")
	return strings.Join(lines, "\n")
}
