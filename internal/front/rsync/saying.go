package rsync

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ringsync/internal/model/plan"
)

// saying is the flags about what is printed and logged.
type saying struct {
	verbosity, itemize int
	levels             map[string]int // by the word of --info
	outFormat          string
	logFile            string
	logFormat          *string
	incremental        setting
	eightBit, atTheEnd bool
}

const infoWords = "backup copy del flist misc mount name nonreg progress remove skip stats symsafe"

func counted(names, usage string, count *int) flag {
	return negatable(names, usage, func(on bool) {
		if *count++; !on {
			*count = 0
		}
	})
}

func (c *command) sayingFlags() []flag {
	s := &c.saying
	return []flag{
		under("Output:", counted("v verbose", "print the names of what changes; twice, of the rest too", &s.verbosity)),
		counted("i itemize-changes", "print how each entry changes; twice, the rest too", &s.itemize),
		on("q quiet", "print errors only", &c.quiet),
		on("stats", "print totals", &c.stats),
		counted("h human-readable", "print sizes with units", &c.human),
		toggle("8 8-bit-output", "do not escape bytes above 127", &s.eightBit),
		{names: "info", value: "WORDS", usage: "print more or less, as with progress2 or name0; help lists the words", set: c.setInfo},
		{names: "debug", value: "WORDS", usage: "no effect", set: checkDebug},
		valued("out-format log-format", "FORMAT", "print each change in this form, such as '%i %n%L'", func(v string) { s.outFormat = v }),
		valued("log-file", "FILE", "add changes and errors to FILE", func(v string) { s.logFile = v }),
		valued("log-file-format", "FORMAT", "log each change in this form", func(v string) { s.logFormat = &v }),
		on("list-only", "list the sources, and copy nothing", &c.req.Select.Rsync.ListOnly),
		{names: "outbuf", value: "N|L|B", usage: "with B, print lines only at the end, and all in rsync's order", set: func(v string) error {
			switch strings.ToUpper(v + " ")[0] {
			case 'N', 'U', 'L':
				s.atTheEnd = false
			case 'B', 'F':
				s.atTheEnd = true
			default:
				return errors.New("expected N, L or B")
			}
			return nil
		}},
		{names: "stderr", value: "MODE", usage: "no effect", set: func(v string) error {
			if v == "" || !slices.ContainsFunc([]string{"errors", "all", "client"}, func(mode string) bool { return strings.HasPrefix(mode, v) }) {
				return errors.New("expected errors, all or client")
			}
			return nil
		}},
	}
}

const debugWords = `acl backup bind chdir cmd connect del deltasum dup exit filter flist fuzzy genr hash hlink iconv io
nstr own proto recv send time all none`

// checkDebug leaves help, and the words of a newer rsync, to rsync itself.
func checkDebug(value string) error {
	for given := range strings.SplitSeq(strings.ToLower(value), ",") {
		if given != "" && !slices.Contains(strings.Fields(debugWords), strings.TrimRight(given, "0123456789")) {
			return errUnknown
		}
	}
	return nil
}

func (c *command) setInfo(value string) error {
	if c.saying.levels == nil {
		c.saying.levels = map[string]int{}
	}
	for given := range strings.SplitSeq(strings.ToLower(value), ",") {
		word := strings.TrimRight(given, "0123456789")
		level, _ := strconv.Atoi(cmp.Or(given[len(word):], "1")) // too many digits are the highest level
		words := strings.Fields(infoWords)
		switch {
		case given == "":
			continue
		case word == "all":
		case word == "none":
			level = 0
		case word == "help":
			c.help, c.infoHelp = true, true
			return nil
		case slices.Contains(words, word):
			words = []string{word}
		default:
			return fmt.Errorf("expected some of: %s all none", infoWords)
		}
		for _, word := range words {
			c.saying.levels[word] = level
		}
	}
	return nil
}

// level is how much is said on one subject: what --info asks for, or else what other flags imply.
func (c *command) level(word string) int {
	if level, given := c.saying.levels[word]; given {
		return level
	}
	verbosity := c.saying.verbosity
	switch {
	case word == "nonreg", word == "progress" && c.progress:
		return 1
	case word == "progress":
		return 0
	case word == "stats" && c.stats:
		return 2
	case (word == "name" || word == "flist") && c.progress && verbosity == 0:
		return 1
	case word == "name":
		return verbosity
	case word == "backup", word == "mount", word == "remove", word == "skip":
		return min(verbosity/2, 1)
	}
	return min(verbosity, 1)
}

const itemizedFormat = "%i %n%L"

// printedFormat is the form of an item on standard output, or empty if none is printed.
func (c *command) printedFormat() string {
	switch {
	case c.quiet:
		return ""
	case c.saying.outFormat != "":
		return c.saying.outFormat
	case c.saying.itemize > 0:
		return itemizedFormat
	case c.level("name") > 0:
		return "%n%L"
	}
	return ""
}

// loggedFormat is the form of an item in the log, or empty if none is logged.
func (c *command) loggedFormat() string {
	switch {
	case c.saying.logFile == "":
		return ""
	case c.saying.logFormat != nil:
		return *c.saying.logFormat
	}
	return itemizedFormat
}

// needsChanges reports that something is said which depends on how entries differ.
func (c *command) needsChanges() bool {
	return c.printedFormat() != "" || c.saying.logFile != "" || !c.quiet && c.level("stats")+c.level("progress")+c.level("del") > 0
}

// listsAsItGoes reports whether rsync would start before it has the whole list of files.
func (c *command) listsAsItGoes() bool {
	return c.saying.incremental.or(true) && !slices.Contains(c.deleteWhen, plan.Before) && !slices.Contains(c.deleteWhen, plan.AfterByNewRules)
}

func (c *command) namesUnchanged() bool { return c.saying.itemize > 1 || c.level("name") > 1 }
