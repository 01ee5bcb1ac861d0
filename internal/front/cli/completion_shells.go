package cli

import (
	"fmt"
	"strings"

	"ringsync/internal/front/help"
)

// shellCases is the part that bash and zsh share. From $line, $previous and $current it sets
// $offer, or $files if file names are wanted. $kept is the start of the word, which stays as it is.
func shellCases(all []completion) string {
	var out strings.Builder
	out.WriteString(`	local offer= flags= files= kept= value=
	case $current in --*=*) previous=${current%%=*}; kept=$previous=; current=${current#*=}; value=none ;; esac
	case $line in
`)
	for _, c := range all {
		out.WriteString(shellCase(c))
	}
	return out.String() + `	esac
	case $value:$current in
	:-*) offer=$flags files= ;;
	none:*) offer= files= ;;
	path:*) offer= files=yes ;;
	word:*) files= ;;
	list:*) kept=$kept${current%"${current##*,}"}; current=${current##*,}; files= ;;
	esac
`
}

func shellCase(c completion) string {
	var words, flags []string
	for _, word := range c.words {
		words = append(words, word.Term)
	}
	var values strings.Builder
	for _, flag := range c.flags {
		for _, name := range flag.Names {
			if strings.HasPrefix(name, "--") {
				flags = append(flags, name)
			}
		}
		if flag.Value != "" {
			fmt.Fprintf(&values, "\t\t%s) %s ;;\n", strings.Join(flag.Names, "|"), shellValue(flag))
		}
	}
	operands := "files=yes"
	if len(words) > 0 {
		operands = "offer='" + strings.Join(words, " ") + "'"
	}
	return fmt.Sprintf("\t'%s'*)\n\t\t%s flags='%s'\n\t\tcase $previous in\n%s\t\tesac ;;\n",
		strings.TrimLeft(c.command+" ", " "), operands, strings.Join(flags, " "), values.String())
}

func shellValue(flag help.Flag) string {
	switch fixed := fixedValues(flag); {
	case takesPath(flag):
		return "value=path"
	case fixed == "":
		return "value=none"
	case takesList(flag):
		return "value=list offer='" + fixed + "'"
	default:
		return "value=word offer='" + fixed + "'"
	}
}

// bashCompletion splits the line itself, because bash also splits at = and :.
// It replaces only what follows those, which is $2.
func bashCompletion(all []completion) string {
	return `_ringsync() {
	local IFS=$' \t\n' words
	read -a words <<<"${COMP_LINE:0:COMP_POINT}."
	local line="${words[*]:1:${#words[@]}-2} " current=${words[-1]%.} previous=${words[-2]}
	local before=${current%"$2"}
` + shellCases(all) + `	mapfile -t COMPREPLY < <(compgen -P "$kept" -W "$offer" -- "$current")
	COMPREPLY=("${COMPREPLY[@]#"$before"}")
	if [[ -n $files ]]; then compopt -o default; fi
}
complete -F _ringsync ringsync`
}

func zshCompletion(all []completion) string {
	return `#compdef ringsync
_ringsync() {
	local line="${words[2,CURRENT-1]} " current=$PREFIX previous=${words[CURRENT-1]}
` + shellCases(all) + `	compset -p $#kept
	if [[ -n $files ]]; then _files; else compadd -- ${=offer}; fi
}
if [[ ${funcstack[1]} = _ringsync ]]; then _ringsync; else compdef _ringsync ringsync; fi`
}

const fishFunctions = `function __ringsync_after
	set -l words (commandline -opc)
	string match -q -- $argv[1] "$words[2..] "
end
function __ringsync_list
	set -l kept (commandline -ct | string replace -r -- '^--[^=]*=' '' | string match -r -- '.*,')
	printf '%s\n' "$kept"$argv
end`

// fishCompletion is our own because urfave/cli's offers no values for flags,
// and takes an operand named like a command for that command.
func fishCompletion(all []completion) string {
	lines := []string{fishFunctions}
	add := func(pattern, rest string) {
		lines = append(lines, fmt.Sprintf(`complete -c ringsync -n '__ringsync_after "%s"' %s`, pattern, rest))
	}
	for _, c := range all {
		for _, word := range c.words {
			add(c.command+" ", "-f -a "+word.Term+" -d "+fishQuote(word.Meaning))
		}
		for _, flag := range c.flags {
			add(c.command+" *", fishFlag(flag))
		}
	}
	return strings.Join(lines, "\n")
}

func fishFlag(flag help.Flag) string {
	spec := "-d " + fishQuote(flag.Usage)
	for _, name := range flag.Names {
		if long, ok := strings.CutPrefix(name, "--"); ok {
			spec += " -l " + long
		} else {
			spec += " -s " + name[1:]
		}
	}
	switch fixed := fixedValues(flag); {
	case flag.Value == "":
		return spec
	case takesPath(flag):
		return spec + " -r -F"
	case fixed == "":
		return spec + " -x"
	case takesList(flag):
		return spec + " -x -a " + fishQuote("(__ringsync_list "+fixed+")")
	default:
		return spec + " -x -a " + fishQuote(fixed)
	}
}

func fishQuote(s string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(s) + "'"
}
