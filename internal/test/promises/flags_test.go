package promises

import (
	"regexp"
	"strings"
	"testing"

	"ringsync/internal/front/cli"
)

func run(args ...string) (stdout string, code int) {
	var out, errOut strings.Builder
	code = cli.Main(append([]string{"ringsync"}, args...), strings.NewReader(""), &out, &errOut)
	return out.String(), code
}

// TestCommandsAndFlags reads the help, as users do, so it holds whichever parser is behind it.
func TestCommandsAndFlags(t *testing.T) {
	expectListed(t, "flags.txt", describeCommand(t, "ringsync"))
}

var (
	commandSection = regexp.MustCompile(`(?m)^COMMANDS:\n((?: .*\n)+)`)
	// flagSpellings matches "--jobs N, -j N" and rsync mode's "-f, --filter=RULE".
	flagSpellings = regexp.MustCompile(`(?m)^ {2,3}((?:--?[\w@][\w-]*(?:=\S+| [A-Z][A-Z:]*)?(?:, )?)+)`)
	flagName      = regexp.MustCompile(`--?[\w@][\w-]*`)
)

func describeCommand(t *testing.T, command string) []string {
	help, code := run(append(strings.Fields(command)[1:], "--help")...)
	if code != 0 {
		t.Fatalf("%s --help: exit code %d", command, code)
	}
	lines := []string{command}
	for _, match := range flagSpellings.FindAllStringSubmatch(help, -1) {
		lines = append(lines, describeFlag(command, match[1])...)
	}
	if section := commandSection.FindStringSubmatch(help); section != nil {
		for line := range strings.Lines(section[1]) {
			lines = append(lines, describeCommand(t, command+" "+strings.Fields(line)[0])...)
		}
	}
	return lines
}

// describeFlag gives a line to each spelling, so that one can be added, and ties a letter to its long name.
func describeFlag(command, spellings string) (lines []string) {
	value, long := "", ""
	if strings.Trim(flagName.ReplaceAllString(spellings, ""), ", ") != "" {
		value = " VALUE"
	}
	names := flagName.FindAllString(spellings, -1)
	for _, name := range names {
		if long == "" && strings.HasPrefix(name, "--") {
			long = name
		}
	}
	for _, name := range names {
		line := command + " " + name + value
		if long != "" && name != long {
			line += " means " + long
		}
		lines = append(lines, line)
		if command != "ringsync rsync" {
			continue
		}
		// The help does not say which of rsync's flags can be turned off.
		negated := "--no-" + strings.TrimLeft(name, "-")
		if _, code := run("rsync", negated, "--version"); code == 0 {
			lines = append(lines, command+" "+negated)
		}
	}
	return lines
}
