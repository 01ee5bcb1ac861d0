package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"ringsync/internal/front/argv"
)

// farSetting is push or pull to have each sync, verify and watch go through the protocol.
const farSetting = "RINGSYNC_TEST_FAR"

func direction() string { return os.Getenv(farSetting) }

// pipeScript stands for ssh, and runs the far command on this machine.
const pipeScript = `#!/bin/sh
[ "$1" != -l ] || shift 2
shift
exec ${LOGIN_SHELL:-sh} -c "$*"
`

func takesValue(flag string) bool {
	return slices.Contains(strings.Fields(`-j --jobs --engine --depth --chunk --reflink --bwlimit --rescan --manifest --backup-dir --link-dest
		--max-delete --require-mount --exclude --include --exclude-from --include-from --files-from
		--hash --chmod --chown --min-size --max-size --log-file`), flag)
}

// withFarOperand puts a host before the destination for a push, and before the source for a pull.
func withFarOperand(args []string) []string {
	if direction() == "" || len(args) < 2 || !slices.Contains([]string{"sync", "verify", "watch", "diff", "move"}, args[1]) {
		return args
	}
	flags := []string{"--rsh=pipe-rsh", "--remote-path=exec ringsync"} // which saves a search for it
	if direction() == "pull" && args[1] != "verify" {                  // as a local source is
		flags = append(flags, "--trust-source")
	}
	var operands []string
	for _, token := range argv.Tokens(args[2:], takesValue) {
		switch {
		case token.Flag == "":
			operands = append(operands, token.Value)
		case token.Flag == "--manifest" && direction() == "push":
			flags = append(flags, token.Flag, "far:"+token.Value)
		case token.HasValue:
			flags = append(flags, token.Flag, token.Value)
		default:
			flags = append(flags, token.Flag)
		}
	}
	if len(operands) != 2 || strings.Contains(strings.Join(operands, " "), "here:") { // the test has chosen its own
		return args
	}
	far := map[string]int{"pull": 0, "push": 1}[direction()]
	operands[far] = "far:" + operands[far]
	return slices.Concat(args[:2], flags, []string{"--"}, operands)
}

var farWords = regexp.MustCompile(`\bfar: ?| sent=\d+ received=\d+`)

// withoutFarWords removes what only a run through the protocol prints.
func withoutFarWords(text string) string {
	if direction() == "" {
		return text
	}
	return farWords.ReplaceAllString(text, "")
}

// ifLocal returns flags for an engine, which are refused when one end is far.
func ifLocal(flags string) string {
	if direction() != "" {
		return ""
	}
	return flags
}
