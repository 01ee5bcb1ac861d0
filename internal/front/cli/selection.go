package cli

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/internal/content/lines"
	"ringsync/internal/model/text"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/filter"
	"ringsync/internal/tree/ignore"
	"ringsync/walk"
)

// selection is the flags that choose entries, alike for every command.
type selection struct {
	term  *terminal
	rules []ruleFlag // their order is their meaning
	// asData is what options has read, for another machine.
	asData protocol.Selection
}

type ruleFlag struct{ name, value string }

func (f ruleFlag) isFile() bool { return strings.HasSuffix(f.name, "-from") }

func (s *selection) flags() []cli.Flag {
	const category = "Choosing entries:"
	rule := func(name, usage string) cli.Flag {
		return repeatedFlag(category, name, usage, func(value string) { s.rules = append(s.rules, ruleFlag{name, value}) })
	}
	return []cli.Flag{
		rule("exclude", "leave out what matches `PATTERN`; the first matching rule wins"),
		rule("include", "keep what matches `PATTERN`, whatever later rules say"),
		rule("exclude-from", "read exclude patterns from `FILE` (- for standard input)"),
		rule("include-from", "read include patterns from `FILE`"),
		boolFlag(category, "gitignore", "leave out what .gitignore files and .git/info/exclude ignore"),
		boolFlag(category, "exclude-caches", "leave out what a directory with a CACHEDIR.TAG holds"),
		valueFlag(category, "files-from", "take only the paths listed in `FILE`"),
		boolFlag(category, "recursive", "with --files-from, take all that listed directories hold", "r"),
		boolFlag(category, "from0", "entries in lists end in a NUL byte", "0"),
		boolFlag(category, "one-file-system", "do not enter other mounts", "x"),
		boolFlag(category, "copy-links", "follow the source's symlinks", "L"),
	}
}

func (s *selection) options(c *cli.Context, e ends) (opts walk.Options, err error) {
	opts = walk.Options{OneFileSystem: c.Bool("one-file-system"), FollowLinks: c.Bool("copy-links")}
	if c.Bool("from0") && !c.IsSet("files-from") && !slices.ContainsFunc(s.rules, ruleFlag.isFile) {
		return opts, errors.New("-0 applies to lists, and none is given")
	}
	operands := findTrees(e)
	var rules []rule
	if len(s.rules) > 0 {
		if opts.Filter, rules, err = s.readRules(c); err != nil {
			return opts, err
		}
	}
	s.asData.Ignore = ignore.Options{Git: c.Bool("gitignore"), Caches: c.Bool("exclude-caches")}
	opts.Filter = s.asData.Ignore.Extend(opts.Filter)
	switch {
	case c.String("files-from") != "":
		if opts.List, err = s.readPaths(c, operands, e.host != nil); err != nil {
			return opts, err
		}
	case c.IsSet("files-from"):
		s.warn(c, "--files-from names no file, so it limits nothing")
	case c.Bool("recursive"):
		s.warn(c, "-r does nothing without --files-from: directories are always taken with all that they hold")
	}
	s.asData.OneFileSystem, s.asData.FollowLinks = opts.OneFileSystem, opts.FollowLinks
	s.asData.Listed, s.asData.Recursive = opts.List != nil, c.Bool("recursive")
	for _, r := range rules {
		s.asData.Rules = append(s.asData.Rules, protocol.Rule{Pattern: r.pattern, Include: r.include})
	}
	if !c.Bool("quiet") || s.term.log != nil {
		for _, warning := range operands.ruleWarnings(c.Context, rules, opts) {
			s.warn(c, warning)
		}
	}
	return opts, nil
}

// readRules returns the filter, and the rules that are in force in it.
func (s *selection) readRules(c *cli.Context) (walk.Filter, []rule, error) {
	compiled := &filter.Rules{}
	var rules []rule
	for _, flag := range s.rules {
		origin := "--" + flag.name
		if flag.isFile() {
			origin += " " + text.Quote(flag.value)
		}
		add := func(line string) error {
			switch line {
			case "":
				return nil
			case "!":
				compiled, rules = &filter.Rules{}, nil
				return nil
			}
			r := parseRule(line, origin, strings.HasPrefix(flag.name, "include"))
			rules = append(rules, r)
			return compiled.AddPattern(r.pattern, r.include)
		}
		var err error
		if flag.isFile() {
			err = s.readList(c, origin, flag.value, add)
		} else {
			err = add(flag.value)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("--%s %s: %w", flag.name, text.Quote(flag.value), err)
		}
	}
	return compiled, rules, nil
}

func (s *selection) readPaths(c *cli.Context, operands trees, keep bool) (*walk.List, error) {
	const pathsChecked, longList = 100, 100_000
	name := c.String("files-from")
	origin := "--files-from " + text.Quote(name)
	list := &walk.List{Recursive: c.Bool("recursive")}
	count, held, warning := 0, 0, ""
	err := s.readList(c, origin, name, func(path string) error {
		count++
		if warning == "" && (count <= pathsChecked || strings.HasSuffix(path, " ")) {
			warning = operands.pathWarning(path)
		}
		if count == longList {
			// The list is now most of the heap, and Go would let as much garbage
			// pile up again. It has no pointers, so collecting more often is cheap.
			debug.SetGCPercent(20)
		}
		if held += protocol.HeldFor(path); keep && held > protocol.MaxHeld {
			return errors.New("the list is too long to be sent to another machine; split it")
		} else if keep {
			s.asData.Paths = append(s.asData.Paths, path)
		}
		return list.Add(path)
	})
	if warning != "" {
		s.warn(c, origin+": "+warning)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	return list, nil
}

// readList also warns of a text file under -0, which would be one long entry.
func (s *selection) readList(c *cli.Context, origin, name string, use func(entry string) error) error {
	file, err := s.term.in.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	nul := c.Bool("from0")
	watched := &lines.TextSigns{Reader: file}
	err = lines.ReadList(watched, nul, func(entry string) error { return cmp.Or(c.Err(), use(entry)) })
	if nul && watched.LooksLikeText() {
		s.warn(c, origin+": this is lines of text, but with -0 every list needs a NUL byte after each entry; leave out -0, or convert it with tr '\\n' '\\0'")
	}
	return err
}

// warn prints a warning, or under -q only logs it.
func (s *selection) warn(c *cli.Context, message string) {
	if c.Bool("quiet") {
		s.term.log.warn(message)
	} else {
		s.term.warning(message)
	}
}

// subvolumeWarner returns a walk.Options.Opened that names each directory that
// -x leaves out although nothing is mounted on it, since few users expect that.
func (s *selection) subvolumeWarner(c *cli.Context, root string) func(*walk.Dir) {
	return func(dir *walk.Dir) {
		if dir.Coverage != walk.MountPoint || !c.Bool("one-file-system") {
			return
		}
		if mounted, err := fsx.FD(dir.FD).IsMountPoint(); err == nil && !mounted {
			s.warn(c, text.Quote(fsx.Under(root, dir.Path))+" is a subvolume or lies on another filesystem, so -x leaves out what it holds")
		}
	}
}
