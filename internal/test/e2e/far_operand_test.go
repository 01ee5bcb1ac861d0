package e2e

import (
	"os"
	"regexp"
)

// farSetting is push or pull to have each sync, verify and watch go through the protocol. The stand-in reads it.
const farSetting = "RINGSYNC_TEST_FAR"

func direction() string { return os.Getenv(farSetting) }

// pipeScript stands for ssh, and runs the far command on this machine.
const pipeScript = `#!/bin/sh
[ "$1" != -l ] || shift 2
shift
exec ${LOGIN_SHELL:-sh} -c "$*"
`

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
