package ssh

import (
	"strings"
	"testing"

	"ringsync/internal/request"
)

func TestOnlyThisBuildPassesTheCheck(t *testing.T) {
	for asked, passes := range map[string]bool{checkWord(): true, checkWord() + "0": false, checkWord() + ":00": false, "1": false, "v2": false, "": false} {
		if err := Check(t.Context(), asked); (err == nil) != passes {
			t.Errorf("%q: %v", asked, err)
		}
	}
}

func TestFarEndThatDoesNotServeIsExplained(t *testing.T) {
	for script, want := range map[string]string{
		"echo ringsync-protocol 1 1":                                  "on nas is an earlier release, and this one is ",
		"echo ringsync-protocol 2 2 abc 7.0":                          "on nas is 7.0 (build abc), and this one is ",
		"echo ringsync-protocol 99":                                   "on nas is another release, and this one is ",
		`printf 'Log in\n\nas ubuntu\033.'; exit 142`:                 `exit code 142, and no ringsync answered, after it said "Log in as ubuntu\x1b."`,
		"echo 'me@nas: Permission denied (publickey).' >&2; exit 255": "could not log in to nas: " + ErrRefused.Error(),
		"seq 100": `said "98 99 100"`,
		"echo This service allows sftp connections only.; exit 1": "only SFTP",
		"echo exec request failed on channel 0 >&2; exit 255":     "no commands at all",
		"head -c 5 >/dev/null; exit 11":                           "only SFTP",
		"echo ringsync-missing Linux riscv64":                     "needs amd64 or arm64",
	} {
		login := request.Login{Command: []string{"sh", "-c", script}}
		_, err := Dial(t.Context(), request.Host{Name: "nas"}, Options{Login: login, Note: func(string) {}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", script, err)
		}
	}
}

func TestFarCommandSuitsEveryLoginShell(t *testing.T) {
	for _, login := range []request.Login{{}, {Sudo: true}, {Sudo: true, Program: "ringsync"}} {
		if command := farCommand(login); strings.ContainsAny(command, "\\!\n") || strings.Count(command, "'") != 2 {
			t.Error(command)
		}
	}
}
