// Command standin is ringsync as the end-to-end tests run it, with two settings that only they need.
// They start it thousands of times, and it starts in half the time that their own binary takes.
package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	seccomp "github.com/elastic/go-seccomp-bpf"

	"ringsync/internal/front/argv"
	"ringsync/internal/front/cli"
)

func main() {
	if err := denySyscalls(os.Getenv("DENY")); err != nil {
		fmt.Fprintln(os.Stderr, "cannot deny system calls:", err)
		os.Exit(125)
	}
	cli.HandOver(os.Args)
	os.Exit(cli.Main(withFarOperand(os.Args, os.Getenv("RINGSYNC_TEST_FAR")), os.Stdin, os.Stdout, os.Stderr))
}

// denySyscalls does what a container does. The setting reads "ERRNO name name...".
func denySyscalls(setting string) error {
	fields := strings.Fields(setting)
	if len(fields) == 0 {
		return nil
	}
	errno := map[string]syscall.Errno{"EPERM": syscall.EPERM, "ENOSYS": syscall.ENOSYS}[fields[0]]
	return seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Flag: seccomp.FilterFlagTSync, Policy: seccomp.Policy{
		DefaultAction: seccomp.ActionAllow,
		Syscalls:      []seccomp.SyscallGroup{{Action: seccomp.ActionErrno | seccomp.Action(errno), Names: fields[1:]}},
	}})
}

func takesValue(flag string) bool {
	return slices.Contains(strings.Fields(`-j --jobs --engine --depth --chunk --reflink --bwlimit --rescan --manifest --backup-dir --link-dest
		--max-delete --require-mount --exclude --include --exclude-from --include-from --files-from
		--hash --chmod --chown --min-size --max-size --log-file --exclude-if-present --retries`), flag)
}

// withFarOperand puts a host before the destination for a push, and before the source for a pull.
func withFarOperand(args []string, direction string) []string {
	if direction == "" || len(args) < 2 || !slices.Contains([]string{"sync", "verify", "watch", "diff", "move"}, args[1]) {
		return args
	}
	flags := []string{"--rsh=pipe-rsh", "--remote-path=exec ringsync"} // which saves a search for it
	if direction == "pull" && args[1] != "verify" {                    // as a local source is
		flags = append(flags, "--trust-source")
	}
	var operands []string
	for _, token := range argv.Tokens(args[2:], takesValue) {
		switch {
		case token.Flag == "":
			operands = append(operands, token.Value)
		case token.Flag == "--manifest" && direction == "push":
			flags = append(flags, token.Flag, "far:"+token.Value)
		case token.HasValue:
			flags = append(flags, token.Flag, token.Value)
		default:
			flags = append(flags, token.Flag)
		}
	}
	if len(operands) != 2 || slices.Contains(flags, "--into") || strings.Contains(strings.Join(operands, " "), "here:") { // the test has chosen its own
		return args
	}
	far := map[string]int{"pull": 0, "push": 1}[direction]
	operands[far] = "far:" + operands[far]
	return slices.Concat(args[:2], flags, []string{"--"}, operands)
}
