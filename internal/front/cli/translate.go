package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/internal/front/argv"
	"ringsync/internal/front/rsync"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
)

// This file answers a line that was meant for cp, mv or rsync with the one that does the same here.
// It is not simply run, since the programs differ in what becomes of a directory.

// answerHabit returns nil for a line that starts with a command, and for one that it cannot make out.
func answerHabit(root *cli.Command, args []string) error {
	if len(args) == 0 || root.Command(args[0]) != nil || helpAskedBy(args[0]) != noHelp {
		return nil
	}
	var answer string
	switch args[0] {
	case "cp", "copy":
		answer = cpDialect().translate(root.Command("sync"), args[1:])
	case "mv":
		answer = mvDialect().translate(root.Command("move"), args[1:])
	default:
		if line := withCommand(root, args); line != nil {
			return fmt.Errorf("a command must come first; run: %s", typedLine(line))
		}
		return nil
	}
	return fmt.Errorf("%s is not a command; %s", args[0], answer)
}

func typedLine(args []string) string { return "ringsync " + argv.Join(args) }

// withCommand completes a line of flags and paths, or returns nil.
func withCommand(root *cli.Command, args []string) []string {
	known := spellingsOf(root.Command("sync"))
	tokens := argv.Tokens(args, known.takesValue)
	paths := operandsOf(tokens)
	var flags, commands []string
	forRsync, ofRsync := refuseTwoReadings(root.Command("sync"), args) != nil, slices.Concat(rsync.Supported(), rsync.Unsupported())
	for _, token := range tokens {
		if !isOperand(token) {
			flags = append(flags, token.Words()...)
			forRsync = forRsync || known[token.Flag] == nil && slices.Contains(ofRsync, token.Flag)
		}
	}
	for _, command := range root.Subcommands {
		commands = append(commands, command.Name)
	}
	if len(paths) > 0 && slices.Contains(commands, paths[0]) {
		at := slices.Index(args, paths[0])
		return slices.Concat(paths[:1], args[:at], args[at+1:])
	}
	if len(paths) < 2 || kindOf(paths[0]) == missing && (len(paths) > 2 || intended(paths[0], commands) != "") {
		return nil // the first is rather a command that does not exist
	}
	sources, dest := paths[:len(paths)-1], paths[len(paths)-1]
	// To rsync, a slash at the end means what a directory holds, and no slash means the directory itself.
	contents := slices.ContainsFunc(sources, func(path string) bool { return strings.HasSuffix(path, "/") || meansContents(path) })
	switch kind := kindOf(sources[0]); {
	case forRsync:
	case !hasHabit(known, tokens), len(sources) == 1 && (contents || kind == plainFile || kind == missing), len(sources) > 1 && !contents:
		return slices.Concat([]string{"sync"}, args)
	case len(sources) == 1 && kind == directory:
		return lineOf("sync", append(flags, "--into", dest), sources...)
	}
	return slices.Concat([]string{"rsync"}, args)
}

// dialect is the flags of cp or mv.
type dialect struct {
	name string
	// needless is those that ask for what ringsync does anyway, and same is the letters that it shares.
	needless, same string
	renamed        map[string]string
}

func cpDialect() dialect {
	return dialect{
		name:     "cp",
		needless: "-a --archive -r -R --recursive -p --preserve -d -P --no-dereference -H -f --force --sparse --reflink",
		same:     "-v -u -L -x",
		renamed: map[string]string{
			"-n": "--ignore-existing", "--no-clobber": "--ignore-existing", "-i": "--no-clobber", "--interactive": "--no-clobber", "--dereference": "-L",
		},
	}
}

func mvDialect() dialect {
	return dialect{name: "mv", needless: "-n --no-clobber -i --interactive", same: "-v", renamed: map[string]string{"-f": "--overwrite", "--force": "--overwrite"}}
}

// copyLine is a line of cp's or mv's, with ringsync's flags.
type copyLine struct {
	flags, paths []string
	target       string // of -t
	fillsDest    bool   // by -T
	keepsLinks   bool   // an operand that is a symlink is not followed
}

func isAmong(list, flag string) bool { return slices.Contains(strings.Fields(list), flag) }

func (d dialect) read(command *cli.Command, args []string) (line copyLine, err error) {
	known := spellingsOf(command)
	isTarget := func(flag string) bool { return isAmong("-t --target-directory", flag) }
	isOurs := func(flag string) bool { return isAmong(d.same, flag) || len(flag) > 2 && known[flag] != nil }
	keeps, follows := d.name == "mv", false
	for _, token := range argv.Tokens(args, func(flag string) bool {
		return isTarget(flag) || isOurs(flag) && known.takesValue(flag) && !isAmong(d.needless, flag)
	}) {
		keeps = keeps || isAmong("-a --archive -r -R --recursive -d -P --no-dereference", token.Flag)
		follows = follows || isAmong("-H -L --dereference", token.Flag)
		switch flag := token.Flag; {
		case isOperand(token):
			line.paths = append(line.paths, asLocal(token.Value))
		case isTarget(flag):
			line.target = asLocal(token.Value)
		case isAmong("-T --no-target-directory", flag):
			line.fillsDest = true
		case d.name == "mv" && isAmong(d.needless, flag): // of -f, -i and -n, the last one counts
			line.flags = slices.DeleteFunc(line.flags, func(earlier string) bool { return earlier == d.renamed["-f"] })
		case d.renamed[flag] != "":
			line.flags = append(line.flags, d.renamed[flag])
		case isAmong(d.needless, flag) && (flag != "--reflink" || token.Value != "never"), helpAskedBy(flag) != noHelp:
		case isOurs(flag):
			line.flags = append(line.flags, token.Words()...)
		default:
			return line, fmt.Errorf("'%s' comes closest, but has nothing like %s's %s", command.HelpName, d.name, text.Quote(flag))
		}
	}
	line.keepsLinks = keeps && !follows
	return line, nil
}

// translate returns what to do instead.
func (d dialect) translate(command *cli.Command, args []string) string {
	line, err := d.read(command, args)
	sources, dest := line.paths, line.target
	if dest == "" && len(sources) > 0 {
		sources, dest = sources[:len(sources)-1], sources[len(sources)-1]
	}
	switch {
	case err != nil:
		return err.Error()
	case len(sources) == 0:
		return "use '" + command.HelpName + " SRC DST'"
	}
	if link := slices.IndexFunc(sources, isSymlink); link >= 0 && line.keepsLinks {
		return fmt.Sprintf("'%s' comes closest, but would follow the symlink %s, which %s does not", command.HelpName, text.Quote(sources[link]), d.name)
	}
	onto := typedLine(lineOf(command.Name, line.flags, append(slices.Clone(sources), dest)...))
	into := typedLine(lineOf(command.Name, append(line.flags, "--into", dest), sources...))
	switch source := sources[0]; {
	case len(sources) > 1 && slices.ContainsFunc(sources, meansContents):
		return "run '" + command.HelpName + " SRC DST' for each source that ends in a dot, and '" + command.HelpName + " --into DST SRC...' for the others"
	case len(sources) > 1:
		return "run: " + into
	case line.fillsDest, meansContents(source), kindOf(source) == plainFile && (line.target == "" || kindOf(dest) == directory):
		return "run: " + onto
	case line.target != "", kindOf(dest) == directory, kindOf(dest) == far && (strings.HasSuffix(dest, "/") || meansContents(dest)):
		return "run: " + into
	case kindOf(dest) == far:
		return fmt.Sprintf("if %s is a directory already, run: %s   and otherwise: %s", text.Quote(dest), into, onto)
	}
	return "run: " + onto
}

func lineOf(command string, flags []string, paths ...string) []string {
	if slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(path, "-") }) {
		paths = slices.Concat([]string{"--"}, paths)
	}
	return slices.Concat([]string{command}, flags, paths)
}

// meansContents reports a path with no last name of its own, such as photos/. or host:.
func meansContents(operand string) bool {
	at, _ := request.Parse(operand)
	path := strings.TrimRight(string(at.Path), "/")
	name := path[strings.LastIndexByte(path, '/')+1:]
	return name == "" || name == "." || name == ".." || at.IsFar() && path == "~"
}

type pathKind int

const (
	missing pathKind = iota
	plainFile
	directory
	far
)

func kindOf(operand string) pathKind {
	if at, _ := request.Parse(operand); at.IsFar() {
		return far
	}
	switch info, err := os.Stat(operand); {
	case err != nil:
		return missing
	case info.IsDir():
		return directory
	}
	return plainFile
}

func isSymlink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// asLocal keeps a file with a colon in its name from being taken for a host.
func asLocal(operand string) string {
	if at, err := request.Parse(operand); at.IsFar() || err != nil {
		if _, err := os.Lstat(operand); err == nil {
			return "./" + operand
		}
	}
	return operand
}
