package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/engine"
	"ringsync/internal/front/help"
	"ringsync/internal/front/rsync"
)

// completion is the words that may follow one command, such as "lab serve".
type completion struct {
	command string
	words   []help.Row // its subcommands or fixed operands; without any, it takes paths
	flags   []help.Flag
}

// completions lists subcommands before their parent, so the first match is the best.
func completions(path string, command *cli.Command) (all []completion) {
	for _, sub := range command.VisibleCommands() {
		all = append(all, completions(strings.TrimSpace(path+" "+sub.Name), sub)...)
	}
	page := helpPage(command)
	own := completion{command: path, words: page.Commands}
	for _, group := range page.Groups {
		own.flags = append(own.flags, group.Flags...)
	}
	switch path {
	case "rsync":
		return append(all, completion{command: path, flags: append(own.flags, rsyncNegations()...)})
	case "completion":
		own.words = []help.Row{{Term: "bash"}, {Term: "zsh"}, {Term: "fish"}}
	}
	own.flags = append(own.flags, help.Flag{Names: []string{"--help"}, Usage: "show help"}, help.Flag{Names: []string{"--help-all"}, Usage: "show help, with every flag"})
	return append(all, own)
}

func rsyncNegations() (flags []help.Flag) {
	for _, spelling := range rsync.Supported() {
		if name, ok := strings.CutPrefix(spelling, "--no-"); ok && len(name) > 1 {
			flags = append(flags, help.Flag{Names: []string{spelling}, Usage: "turn off --" + name})
		}
	}
	return flags
}

// takesPath goes by what the help calls the value. In bench, --also is a LIST of paths.
func takesPath(flag help.Flag) bool {
	return slices.Contains([]string{"FILE", "DIR", "PATH", "SRC", "DST", "DST2"}, flag.Value) || flag.Names[0] == "--also"
}

func takesList(flag help.Flag) bool { return flag.Value == "LIST" }

// fixedValues returns the words that a flag takes, with spaces between them.
func fixedValues(flag help.Flag) string {
	return map[string]string{
		"--engine":        strings.Join(engine.Names(), " "),
		"--reflink":       "auto never",
		"--ring-features": "buffers files taskrun workers none",
		"--hash":          "xxh128 sha256 sha512 sha384 sha224 sha1 md5 blake3",
		"--info":          "progress2",
		"--workload":      benchWorkloads,
		"--mode":          benchModes,
		"--cases":         benchCases(),
		"--only":          "engines ladder jobs peers",
		"--model":         "epoll uring",
		"--via":           "sendfile splice",
		"--proto":         "echo http",
	}[flag.Names[0]]
}
