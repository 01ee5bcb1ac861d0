package cli

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"ringsync/internal/front/argv"
	"ringsync/internal/sys/fsx"
)

// refuseTwoReadings refuses a line whose copy goes to one place for rsync, and to another for cp.
// To cp, -t names the destination, and to rsync, -R repeats the source's whole path in it.
func refuseTwoReadings(command *cli.Command, args []string) error {
	known := spellingsOf(command)
	tokens := argv.Tokens(args, known.takesValue)
	paths := operandsOf(tokens)
	if known["--archive"] == nil || len(paths) == 0 {
		return nil
	}
	const onlyRsyncs = "-o -g -D -A -X -z"
	if hasAny(tokens, "-R") && (hasAny(tokens, onlyRsyncs+" -a --archive -r --recursive") || kindOf(paths[0]) != directory) {
		return fmt.Errorf("-R means one thing to cp and another to rsync; for cp's, run: %s   and for rsync's: %s",
			typedLine(lineOf(command.Name, flagsBut(tokens, "-R"), paths...)), typedLine(slices.Concat([]string{"rsync"}, args)))
	}

	asCp := argv.Tokens(args, func(flag string) bool { return flag == "-t" || known.takesValue(flag) })
	at := slices.IndexFunc(asCp, func(token argv.Token) bool { return token.Flag == "-t" })
	if at < 0 || hasAny(asCp, onlyRsyncs+" --into") {
		return nil
	}
	target, sources := asCp[at].Value, operandsOf(asCp)
	kind := kindOf(target)
	mayBeTarget := kind == directory || kind != plainFile && slices.Contains(paths, target)
	if !mayBeTarget || len(sources) == 0 || hasAny(asCp, "-l") && !mayLink(sources[0], target) {
		return nil
	}
	return fmt.Errorf("-t means one thing to rsync and another to cp; for rsync's, run: %s   and for cp's: %s",
		typedLine(lineOf(command.Name, flagsBut(tokens, "-t"), paths...)), typedLine(lineOf(command.Name, append(flagsBut(asCp, "-t"), "--into", target), sources...)))
}

// mayLink reports two paths on one filesystem, as cp's -l needs. The answer stays the same once a missing one is made.
func mayLink(a, b string) bool {
	device := func(path string) uint64 {
		st, err := fsx.Path(path).Describe()
		for ; err != nil && path != filepath.Dir(path); st, err = fsx.Path(path).Describe() {
			path = filepath.Dir(path)
		}
		return st.ID.Dev
	}
	return kindOf(a) != far && kindOf(b) != far && device(a) == device(b)
}

func hasAny(tokens []argv.Token, flags string) bool {
	return slices.ContainsFunc(tokens, func(token argv.Token) bool { return isAmong(flags, token.Flag) })
}

func operandsOf(tokens []argv.Token) (paths []string) {
	for _, token := range tokens {
		if isOperand(token) {
			paths = append(paths, token.Value)
		}
	}
	return paths
}

// flagsBut also leaves out -h, which by itself would ask for help.
func flagsBut(tokens []argv.Token, flag string) (words []string) {
	for _, token := range tokens {
		if !isOperand(token) && token.Flag != flag && token.Flag != "-h" {
			words = append(words, token.Words()...)
		}
	}
	return words
}
