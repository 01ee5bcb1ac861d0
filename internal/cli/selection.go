package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/internal/filter"
	"ringsync/internal/fsx"
	"ringsync/internal/text"
	"ringsync/walk"
)

// selection is the flags that choose entries, alike for every command.
type selection struct {
	term  *terminal
	rules []ruleFlag // their order is their meaning
}

type ruleFlag struct{ name, value string }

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
		valueFlag(category, "files-from", "take only the paths listed in `FILE`"),
		boolFlag(category, "recursive", "with --files-from, take all that listed directories hold", "r"),
		boolFlag(category, "from0", "entries in lists end in a NUL byte", "0"),
		boolFlag(category, "one-file-system", "do not enter other mounts", "x"),
		boolFlag(category, "copy-links", "follow the source's symlinks", "L"),
	}
}

func (s *selection) options(c *cli.Context) (walk.Options, error) {
	opts := walk.Options{OneFileSystem: c.Bool("one-file-system"), FollowLinks: c.Bool("copy-links")}
	nul, hasList := c.Bool("from0"), c.IsSet("files-from")
	rules := &filter.Rules{}
	if len(s.rules) > 0 {
		opts.Filter = rules
	}
	for _, rule := range s.rules {
		add := rules.Exclude
		if strings.HasPrefix(rule.name, "include") {
			add = rules.Include
		}
		var err error
		if strings.HasSuffix(rule.name, "-from") {
			hasList, err = true, s.term.in.ReadList(rule.value, nul, add)
		} else {
			err = add(rule.value)
		}
		if err != nil {
			return opts, fmt.Errorf("--%s %s: %w", rule.name, text.Quote(rule.value), err)
		}
	}
	if path := c.String("files-from"); path != "" {
		opts.List = &walk.List{Recursive: c.Bool("recursive")}
		if err := s.term.in.ReadList(path, nul, opts.List.Add); err != nil {
			return opts, fmt.Errorf("--files-from %s: %w", text.Quote(path), err)
		}
	}
	if nul && !hasList {
		return opts, errors.New("-0 applies to lists, and none is given")
	}
	return opts, nil
}

// warn prints a warning, unless the command has -q.
func (s *selection) warn(c *cli.Context, message string) {
	if !c.Bool("quiet") {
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
