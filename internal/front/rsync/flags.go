package rsync

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"ringsync/internal/model/plan"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
)

// command is one command line. A flag that has no field here sets one of the request.
type command struct {
	req      request.Request
	operands []string
	rules    []ruleFlag // their order is their meaning

	recursive, dirs, relative setting
	archive, cvsExclude       bool
	filesFrom                 string

	links, perms, times, group, owner, devices, specials, hardLinks, acls, xattrs bool

	checksum, ignoreTimes, sizeOnly bool
	modifyWindow                    int64
	sizes                           plan.SizeRange

	deleting, force, ignoreErrors, backup bool
	deleteWhen                            []plan.Moment
	backupDir                             string
	suffix                                *string

	saying   saying
	writing  writing
	reaching reaching

	quiet, stats, progress, help, infoHelp, version bool
	human, dashF, versions                          int
}

// setting is a switch whose default depends on other flags.
type setting struct{ given, on bool }

func (s setting) or(byDefault bool) bool { return s.on || !s.given && byDefault }

type ruleFlag struct{ name, value string }

// flag is one of rsync's options.
type flag struct {
	names   string // the letter, if it has one, and the long names
	value   string // what it takes, if anything
	usage   string
	heading string // of the group in the help that starts here
	set     func(value string) error
	turnOff func() // for --no-OPTION, if it has that
	once    bool   // repeated, it would mean something that is not supported
}

func plain(names, usage string, set func()) flag {
	return flag{names: names, usage: usage, set: func(string) error { set(); return nil }}
}

func on(names, usage string, target *bool) flag {
	return plain(names, usage, func() { *target = true })
}

func negatable(names, usage string, set func(on bool)) flag {
	f := plain(names, usage, func() { set(true) })
	f.turnOff = func() { set(false) }
	return f
}

func toggle(names, usage string, target *bool) flag {
	return negatable(names, usage, func(on bool) { *target = on })
}

func choice(names, usage string, target *setting) flag {
	return negatable(names, usage, func(on bool) { *target = setting{true, on} })
}

func valued(names, value, usage string, set func(string)) flag {
	return flag{names: names, value: value, usage: usage, set: func(v string) error { set(v); return nil }}
}

func single(f flag) flag { f.once = true; return f }

func under(heading string, f flag) flag { f.heading = heading; return f }

func (c *command) flags() []flag {
	rule := func(names, value, usage string) flag {
		name := names[strings.LastIndexByte(names, ' ')+1:]
		return valued(names, value, usage, func(v string) { c.rules = append(c.rules, ruleFlag{name, v}) })
	}
	deleteAt := func(names, usage string, when plan.Moment) flag {
		return plain(names, usage, func() { c.deleting, c.deleteWhen = true, append(c.deleteWhen, when) })
	}
	noEffect := func(names string) flag { return negatable(names, "no effect", func(bool) {}) }
	return slices.Concat([]flag{
		under("What to copy and keep:", plain("a archive", "like -rlptgoD", c.setArchive)),
		choice("r recursive", "enter directories", &c.recursive),
		choice("d dirs", "copy directories without entering them", &c.dirs),
		choice("R relative", "keep the whole path of each source, or what follows /./", &c.relative),
		single(toggle("x one-file-system", "do not enter other filesystems", &c.req.Select.OneFileSystem)),
		toggle("l links", "copy symlinks", &c.links),
		on("L copy-links", "copy what symlinks point to", &c.req.Select.FollowLinks),
		toggle("H hard-links", "keep hard links", &c.hardLinks),
		toggle("p perms", "keep modes", &c.perms),
		on("E executability", "keep whether files are executable", &c.req.Policy.Keep.Executability),
		negatable("A acls", "keep ACLs and modes", func(on bool) { c.acls, c.perms = on, c.perms || on }),
		toggle("X xattrs", "keep extended attributes", &c.xattrs),
		toggle("o owner", "keep owners, as root", &c.owner),
		toggle("g group", "keep groups", &c.group),
		toggle("t times", "keep modification times", &c.times),
		toggle("O omit-dir-times", "do not keep the times of directories", &c.req.Policy.Keep.OmitDirTimes),
		toggle("J omit-link-times", "do not keep the times of symlinks", &c.req.Policy.Keep.OmitLinkTimes),
		negatable("D", "like --devices --specials", func(on bool) { c.devices, c.specials = on, on }),
		toggle("devices", "copy devices, as root", &c.devices),
		toggle("specials", "copy FIFOs and sockets", &c.specials),
		toggle("S sparse", "turn blocks of zeros into holes", &c.req.Copy.MakeHoles),

		under("Choosing entries:", rule("f filter", "RULE", "add a rule, such as include, exclude, hide, protect or merge")),
		plain("F", "merge each .rsync-filter; twice, do not copy them", c.addDashF),
		rule("exclude", "PATTERN", "leave out what matches"),
		rule("include", "PATTERN", "keep what matches"),
		rule("exclude-from", "FILE", "read exclude patterns (- for standard input)"),
		rule("include-from", "FILE", "read include patterns"),
		valued("files-from", "FILE", "read the paths to copy", func(v string) { c.filesFrom = v }),
		toggle("0 from0", "entries of every list end in a NUL byte", &c.req.Select.Rsync.NUL),

		under("Deciding what to copy:", toggle("c checksum", "compare content instead of times", &c.checksum)),
		on("size-only", "compare sizes only", &c.sizeOnly),
		on("I ignore-times", "copy even what looks unchanged", &c.ignoreTimes),
		{names: "@ modify-window", value: "SECONDS", usage: "take times this close for equal; -1 compares nanoseconds", set: func(v string) (err error) {
			c.modifyWindow, err = parseInteger(v)
			return err
		}},
		on("u update", "keep files that are newer in DEST", &c.req.Policy.Existing.KeepNewer),
		on("existing ignore-non-existing", "create nothing", &c.req.Policy.Skip.New),
		on("ignore-existing", "update no file", &c.req.Policy.Skip.Existing),
		sizeFlag("min-size", "skip smaller files", 1, &c.sizes.Min),
		sizeFlag("max-size", "skip larger files", 1, &c.sizes.Max),
		c.earlierCopies("link-dest", "hard-link what is unchanged in DIR", plan.ToLink),

		under("Deleting and keeping:", on("delete", "delete what the sources lack, once the rest is on the disk", &c.deleting)),
		deleteAt("delete-before", "delete first, to make room", plan.Before),
		deleteAt("delete-during del", "like --delete", during),
		deleteAt("delete-delay", "delete after copying", plan.After),
		deleteAt("delete-after", "delete after copying, by the rules that DEST has by then", plan.AfterByNewRules),
		plain("delete-excluded", "delete excluded entries too", func() { c.deleting, c.req.Select.DeleteExcluded = true, true }),
		{names: "max-delete", value: "N", usage: "delete at most N entries", set: func(v string) error {
			most, err := parseInteger(v)
			c.req.Policy.Delete.Max, c.req.Policy.Delete.Limited = max(most, 0), true
			return err
		}},
		toggle("force", "delete a directory whose name a file needs", &c.force),
		toggle("ignore-errors", "delete even if some of the source is unreadable", &c.ignoreErrors),
		toggle("b backup", "keep what is replaced or deleted", &c.backup),
		valued("backup-dir", "DIR", "keep backups in DIR", func(v string) { c.backupDir = v }),
		valued("suffix", "SUFFIX", "add this to the names of backups (~ without --backup-dir)", func(v string) { c.suffix = &v }),

		under("Running:", on("n dry-run", "change nothing", &c.req.Write.DryRun)),
		toggle("mkpath", "create the missing parents of DEST", &c.req.Write.MakeParents),
		{
			names: "fsync", usage: "also flush what was there already; --no-fsync flushes nothing",
			set:     func(string) error { c.req.Write.FlushKept, c.req.Write.NoFlush = true, false; return nil },
			turnOff: func() { c.req.Write.FlushKept, c.req.Write.NoFlush = false, true },
		},
		c.bwlimitFlag(),
		toggle("progress", "print each file as it is finished", &c.progress),
	}, c.choosingFlags(), c.writingFlags(), c.reachingFlags(), c.sayingFlags(), []flag{
		under("Others:", toggle("numeric-ids", "match owners by number, and no names in --usermap and --groupmap", &c.req.Write.NumericIDs)),
		noEffect("z compress"), noEffect("s secluded-args protect-args"), noEffect("y fuzzy"),
		sizeFlag("B block-size", "no effect", 1, new(int64)),
		choice("inc-recursive i-r", "no effect", &c.saying.incremental),
		plain("V version", "say what this program is; twice, as JSON", func() { c.version, c.versions = true, c.versions+1 }),
		on("help", "print this", &c.help),
	})
}

func (c *command) setArchive() {
	c.archive, c.recursive.given = true, c.recursive.on
	c.links, c.perms, c.times, c.group, c.owner, c.devices, c.specials = true, true, true, true, true, true, true
}

func (c *command) addDashF() {
	if c.dashF++; c.dashF <= 2 {
		c.rules = append(c.rules, ruleFlag{"filter", [...]string{": /.rsync-filter", "- .rsync-filter"}[c.dashF-1]})
	}
}

func (c *command) bwlimitFlag() flag {
	f := sizeFlag("bwlimit", "copy at most this much a second; a bare number is in KiB", 1<<10, &c.req.Copy.BytesPerSecond)
	f.turnOff = func() { c.req.Copy.BytesPerSecond = 0 }
	return f
}

func parseInteger(value string) (int64, error) {
	n, err := strconv.ParseInt(value, 10, 32)
	if err != nil {
		return 0, errors.New("expected a whole number")
	}
	return n, nil
}

// sizeFlag also takes +1 or -1 after the size.
func sizeFlag(name, usage string, bareUnit float64, target *int64) flag {
	return flag{names: name, value: "SIZE", usage: usage, set: func(value string) error {
		offset := map[string]int64{"+1": 1, "-1": -1}[value[max(len(value)-2, 0):]]
		if offset != 0 {
			value = value[:len(value)-2]
		}
		size, err := text.ParseSize(value, bareUnit)
		if *target = int64(math.Floor(size)) + offset; *target < 0 {
			return errors.New("it is less than zero")
		}
		return err
	}}
}
