package cli

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"ringsync/internal/test/testenv"
)

func testApp() *cli.App { return newApp(newTerminal(nil, nil, nil, nil)) }

// printed returns both outputs of a command line.
func printed(line string) string {
	var out strings.Builder
	Main(strings.Fields("ringsync "+line), strings.NewReader(""), &out, &out)
	return out.String()
}

func TestEveryHelpFits(t *testing.T) {
	for _, c := range completions("", rootCommand(testApp())) {
		page := printed(c.command + " --help")
		if !strings.Contains(page, "USAGE:\n   ringsync "+c.command) || page != printed("help "+c.command) {
			t.Errorf("the help of %q is\n%s", c.command, page)
		}
		whole := printed(c.command + " --help-all")
		if lines := strings.Count(page, "\n"); lines > 60 || page != whole && !strings.Contains(page, c.command+" --help-all") {
			t.Errorf("the help of %q has %d lines, or does not say where the rest is:\n%s", c.command, lines, page)
		}
		for _, flag := range c.flags {
			if name := flag.Names[0]; !strings.Contains(whole, name) && !strings.HasPrefix(name, "--help") && !strings.HasPrefix(flag.Usage, "turn off") {
				t.Errorf("%s --help-all lacks %s", c.command, name)
			}
		}
		if wide := regexp.MustCompile(`.{101,}`).FindString(page + whole); wide != "" {
			t.Errorf("%s: too wide: %s", c.command, wide)
		}
	}
}

func TestCommonFlagsComeFirst(t *testing.T) {
	order := regexp.MustCompile(`(?s)Running:.*--dry-run.*--verbose.*--quiet.*Deleting.*Proof:.*host:path as.*Using what.*Tuning:`)
	if page := printed("sync --help-all"); !order.MatchString(page) {
		t.Errorf("not in the order %s:\n%s", order, page)
	}
}

func TestHints(t *testing.T) {
	const toRsync = "(for rsync's flags, use 'ringsync rsync')"
	for line, want := range map[string]string{
		"sync -avi a b": toRsync, "sync --stats": toRsync, "sync --filter=x": toRsync, "sync --no-whole-file": toRsync,
		"sync --copy-devices": "(rsync has it, and ringsync does not)", "watch -n": "(it is a flag of 'ringsync sync')",
		"sync --dryrun": "(did you mean --dry-run?)", "sync --dry": "(did you mean --dry-run?)", "sync -delete": "(did you mean --delete?)",
		"sync --ecxlude": "(did you mean --exclude?)", "snyc": "(did you mean sync?)",
		"sync --stat": "", "sync --no-delete": "", "sync --noverify": "", "sync --resume": "", "sync --enclude": "", "verify --lock": "",
		"remove": "", "doctor -a": "", "sync a": "",
	} {
		got := regexp.MustCompile(`\(.*\)`).FindString(printed(line))
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s: the hint is %q, want %q", line, got, want)
		}
	}
}

func TestNoRealFlagIsTakenForASlip(t *testing.T) {
	testenv.NeedTools(t, "rsync", "cp")
	pages, err := exec.Command("sh", "-c", "rsync --help && cp --help").Output()
	testenv.Check(t, err)
	flags := regexp.MustCompile(`--\w+(-\w+)*|\B-\w\b`).FindAllString(string(pages), -1)
	slices.Sort(flags)
	root := rootCommand(testApp())
	for _, command := range slices.Concat(root.Subcommands, root.Command("lab").Subcommands) {
		// Without its siblings a command has fewer reasons to hold a hint back, and the test is quicker.
		alone := &cli.Command{Subcommands: []*cli.Command{{Name: "sync"}}}
		for _, flag := range slices.Compact(slices.Clone(flags)) {
			if hint := flagHint(alone, command, flag, nil); strings.Contains(hint, "did you mean") {
				t.Errorf("%s %s%s", command.HelpName, flag, hint)
			}
		}
	}
}

func TestManual(t *testing.T) {
	testenv.NeedTools(t, "groff")
	groff := exec.Command("groff", "-man", "-ww", "-Tutf8", "-P-cbou")
	groff.Stdin = strings.NewReader(printed("man"))
	page, err := groff.CombinedOutput()
	testenv.Check(t, err)
	for _, want := range []string{
		`(?m)^ +ringsync COMMAND --help-all\n +ringsync --version\n +ringsync-rsync `, "ringsync lab serve", "--max-delete N",
		"--delete-during, --del", "Tuning:", "'ssh -p 2222'", "~/photos", "EXIT STATUS",
	} {
		if !regexp.MustCompile(want).Match(page) {
			t.Errorf("the manual lacks %s", want)
		}
	}
	if bad := regexp.MustCompile(`.*warning:.*|.{81,}`).Find(page); bad != nil {
		t.Errorf("the manual has %s", bad)
	}
}
