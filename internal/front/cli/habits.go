package cli

import (
	"slices"

	"ringsync/internal/front/argv"
)

const habitsHeading = "Accepted from rsync and cp, since ringsync does this anyway:"

func (o *options) habits() []*flag {
	anyway := func(names, usage string) *flag { return do(names, usage, func() {}) }
	return under(habitsHeading, copying,
		anyway("archive a", "keep all metadata, as always; -rlptgoD -HAXS -zP work too"),
		anyway("perms p", "keep modes"),
		anyway("owner o", "keep owners"),
		anyway("group g", "keep groups"),
		anyway("times t", "keep times"),
		anyway("R", "take directories whole, as with cp"),
		anyway("links no-dereference l", "copy symlinks as symlinks").without("copy-links"),
		anyway("devices specials D", "copy devices, FIFOs and sockets"),
		anyway("hard-links H", "keep hard links"),
		anyway("acls A", "keep ACLs"),
		anyway("xattrs X", "keep extended attributes"),
		anyway("sparse S", "keep holes"),
		anyway("compress z", "compress over SSH, where that helps"),
		anyway("partial", "continue a large file that was interrupted").without("no-resume"),
		anyway("human-readable", "print sizes with units on a terminal; also -h, as in -avh"),
		do("progress P", "show progress, even in a pipe or after --no-progress", func() { o.noProgress, o.wantsProgress = false, true }),
	)
}

// hasHabit reports a flag that only someone who thinks of rsync or cp would type.
func hasHabit(known spellings, tokens []argv.Token) bool {
	return slices.ContainsFunc(tokens, func(token argv.Token) bool {
		f := known[token.Flag]
		return f != nil && (f.group == habitsHeading || f.name() == "recursive")
	})
}

// meansHumanReadable tells rsync's -h from a call for help, after which a script would go on as if it had its copy.
func meansHumanReadable(known spellings, args []string, tokens []argv.Token) bool {
	return known["--human-readable"] != nil && slices.ContainsFunc(tokens, isOperand) && (!slices.Contains(args, "-h") || hasHabit(known, tokens))
}

func isOperand(token argv.Token) bool { return token.Flag == "" }
