package rsync

import (
	"slices"
	"strings"

	"ringsync/internal/front/argv"
	"ringsync/internal/front/help"
)

// Summary says in one line what this mode is for.
const Summary = "run an rsync command line"

// Clients look for the word "Usage", spelled so.
const description = `Usage: rsync [OPTION]... SRC [SRC]... DEST

Takes rsync's flags, with its defaults and exit codes, and copies with ringsync's engines.
A link to ringsync named rsync or ringsync-rsync does the same. A command with other flags
than these, or with a remote path, is handed over to the real rsync. --no-NAME turns most flags off again.

  ringsync rsync -aH --delete ~/photos/ /mnt/backup/photos/`

// Help describes the command line, from the definitions that read it.
func Help() help.Page {
	var groups []help.Group
	for _, f := range new(command).flags() {
		if f.heading != "" {
			groups = append(groups, help.Group{Heading: f.heading})
		}
		last := &groups[len(groups)-1]
		last.Flags = append(last.Flags, help.Flag{Names: spellAll(f.names), Value: f.value, Usage: f.usage})
	}
	return help.Page{
		Name: "ringsync rsync", Summary: Summary, Description: description, Groups: groups,
		Usage: "ringsync rsync [flags] SRC... DEST\nringsync-rsync [flags] SRC... DEST",
	}
}

// Supported lists every spelling that this mode takes, with --no-NAME.
func Supported() (spellings []string) {
	for _, f := range new(command).flags() {
		spellings = append(spellings, spellAll(f.names)...)
		if f.turnOff != nil {
			spellings = append(spellings, negateAll(f.names)...)
		}
	}
	return spellings
}

// Unsupported lists the spellings that only rsync itself takes.
func Unsupported() []string { return slices.Concat(spellAll(rsyncOnly), negateAll(rsyncOnly)) }

func spellAll(names string) (spellings []string) {
	for name := range strings.FieldsSeq(names) {
		spellings = append(spellings, argv.Spell(name))
	}
	return spellings
}

func negateAll(names string) (spellings []string) {
	for name := range strings.FieldsSeq(names) {
		spellings = append(spellings, "--no-"+name)
	}
	return spellings
}
