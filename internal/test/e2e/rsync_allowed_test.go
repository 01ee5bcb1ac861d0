package e2e

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file has the differences from rsync that are meant, where rsync's way is an accident, a race, or less safe.

// avoidAccidents takes out of the world what would leave nothing to compare.
func (c trial) avoidAccidents() {
	w, inPlace, hidesXattr := c.world, c.given(`--inplace|--append`), c.given(`X.*'-x `)
	hasReferences, follows, ignores := c.given(`-dest=`), c.given(` -[Lk] |--copy-unsafe`), c.given(`--ignore-existing`)
	for _, p := range w.paths("") {
		n := w[p]
		root, name, _ := strings.Cut(p, "/")
		if inPlace && root == "d" && n.Kind == "link" { // rsync writes through all the names; see TestRsyncModeWritesInPlace
			n = w[n.Data]
		}
		if ignores && root == "d" && n.Kind == "fifo" { // rsync may open it as the directory that it stands in for, and hang
			n.Kind = "file"
		}
		if ignores && root == "d" && n.Kind == "symlink" && w[path.Join(path.Dir(p), n.Data)].Kind == "dir" { // or write through this
			n.Data = "nowhere"
		}
		if hidesXattr { // after such a rule, rsync takes an ACL for an attribute, and may store it as user.rsync.system.*
			n.Attrs &^= 2
		}
		if hasReferences && strings.HasPrefix(root, "ref") && n.Kind == "symlink" && w[path.Join(path.Dir(p), n.Data)].Kind == "dir" &&
			(follows || w["s/"+name].Kind == "dir" || w["s2/"+name].Kind == "dir") { // rsync looks for copies behind it
			n.Data = "nowhere"
		}
		w[p] = n
	}
}

// The parts of an entry's metadata.
var (
	modePart  = regexp.MustCompile(`^\d+`)
	timePart  = regexp.MustCompile(`now|\{\d+( \d+\})?`)
	inodePart = regexp.MustCompile(` inode of .*`)
)

func (e entry) part(pattern *regexp.Regexp) string { return pattern.FindString(e.metadata) }

func (e entry) but(pattern *regexp.Regexp) entry {
	e.metadata = strings.Replace(e.metadata, e.part(pattern), "", 1)
	return e
}

func (e entry) is(kind byte) bool { return e.content != "" && e.content[0] == kind }

// otherNames returns the paths that share an inode with this one.
func (s treeState) otherNames(name string) (others []string) {
	inode := s[name].part(inodePart)
	for other, e := range s {
		if other != name && inode != "" && strings.HasSuffix(e.metadata, inode) {
			others = append(others, other)
		}
	}
	return others
}

// forget removes a name, after which the first of the inode's others stands for it.
func (s treeState) forget(name string) {
	others := s.otherNames(name)
	delete(s, name)
	for _, other := range others {
		e := s[other].but(inodePart)
		e.metadata += " inode of " + strconv.Quote(slices.Min(others))
		s[other] = e
	}
}

// nameIn returns the name that a line is about.
func nameIn(line string) string {
	return linePattern.FindStringSubmatch(line)[1]
}

var linePattern = regexp.MustCompile(`^(?:\*?deleting +|[.>ch][fdLDS].{9} )?(\S*)`)

func (c trial) allowOtherTrees(got, want *result) {
	inPlace := c.given(`--inplace|--append`)
	for _, p := range slices.Sorted(maps.Keys(want.tree)) {
		ours, theirs, old := got.tree[p], want.tree[p], c.before[p]
		if ours == theirs || ours.content == "" {
			continue
		}
		_, name, _ := strings.Cut(p, "/")
		switch onlyTime := ours.but(timePart) == theirs.but(timePart); {
		// The note that marks a file as torn changes the time of its directory, which stays so where times are not kept.
		case inPlace && onlyTime && ours.is('d') && theirs.part(timePart) == old.part(timePart) && (c.given(`window=1`) || ours.part(timePart) == "now" && c.mayLeaveTimeOf(p)):
		// Without -t, a file in which nothing had to be written keeps its time.
		case inPlace && onlyTime && ours.is('-') && ours.part(timePart) == old.part(timePart) && theirs.part(timePart) == "now":
		// A name that is parted from its other names is a change to its directory.
		case onlyTime && ours.is('d') && theirs.part(timePart) == old.part(timePart) && c.isPartedIn(p, got.tree, want.tree):
		// Where it delays the change of an attribute, rsync also corrects the fraction of a second.
		case c.given(`X.*--delay-updates`) && onlyTime && strings.Fields(ours.part(timePart))[0] == strings.Fields(theirs.part(timePart))[0]:
		// rsync gives such a backup only the metadata that the flags keep, or fails to give it any. Ours is exact.
		case inPlace && ours.content == theirs.content && regexp.MustCompile(`(^|/)old/|~$|\.bak$`).MatchString(p):
		// rsync gives a directory's time to the entry that has its name.
		case c.given(`--ignore-existing`) && onlyTime && ours == old && !old.is('d'):
		// Without -p, rsync lets an entry inherit the mode of one of another type, even a symlink's 777.
		case !c.keepsModes() && old.content != "" && !old.is(ours.content[0]) && !old.is('d') && ours.but(modePart) == theirs.but(modePart):
		// Where only the metadata differs, rsync takes the content from the other tree. We take the source's.
		case c.given(`--(link|compare)-dest`) && ours.metadata == theirs.metadata && c.holds(name, theirs, "ref", "ref2") && c.holds(name, ours, "s", "s2"):
		default:
			continue
		}
		want.tree[p] = ours
	}

	// rsync changes an inode under all its names. We leave those alone that the change is not for.
	var spared []string
	unlinked, selects := c.given(` s2/`), !c.given(`^-[ar]\w* -\w+( --stats| --del\S*)* s/\S? d/*$`)
	for p, old := range c.before {
		ours, theirs := got.tree[p].but(inodePart), want.tree[p].but(inodePart)
		if p[0] != 'd' || ours == theirs || ours != old.but(inodePart) && !unlinked {
			continue
		}
		changedThrough := slices.ContainsFunc(want.tree.otherNames(p), func(other string) bool {
			return c.before[other].part(inodePart) == old.part(inodePart) && got.tree[other].but(inodePart).but(timePart) == theirs.but(timePart)
		})
		if changedThrough && (ours.but(timePart) == theirs.but(timePart) && c.given(` -c`) || unlinked || !want.names(p) && (selects || !c.before["s"+p[1:]].is('-'))) {
			spared = append(spared, p)
		}
	}
	for _, p := range spared {
		got.tree.forget(p)
		want.tree.forget(p)
	}
}

// isPartedIn reports a name in the directory that rsync has left linked to more of its old names than we have.
func (c trial) isPartedIn(dir string, got, want treeState) bool {
	for p := range c.before {
		if path.Dir(p) == dir && len(c.before.otherNames(p)) > 0 && len(got.otherNames(p)) < len(want.otherNames(p)) {
			return true
		}
	}
	return false
}

func (c trial) mayLeaveTimeOf(dir string) bool {
	return dir == "d" && !c.given(` s2?/\S? d/*$`) || !c.given(`^-a|^-\w*t| -pt`) || c.given(` (-O|-b|--no-t|--no-implied-dirs) `)
}

// names reports a line about the entry at that path of the destination.
func (r result) names(p string) bool {
	return slices.ContainsFunc(r.lines, func(line string) bool { return "d/"+nameIn(line) == p })
}

func (c trial) keepsModes() bool {
	return c.given(` -pt`) || c.given(`^-(a|\w*p)`) && !c.given(`--no-p`)
}

// holds reports whether one of the trees had that content, under a name that ends alike.
func (c trial) holds(name string, e entry, roots ...string) bool {
	for p, old := range c.before {
		root, _, _ := strings.Cut(p, "/")
		if old.content == e.content && slices.Contains(roots, root) && (name == "" || path.Base(p) == path.Base(name)) {
			return true
		}
	}
	return false
}

func (c trial) allowOtherFailures(got, want *result) {
	// rsync stumbles by itself, over a backup that it makes in place, a directory that a dry run
	// has not made, the ACL of a directory that it has just replaced, or one that it is to ignore.
	stumble := `stat ".*/old/.*: Invalid argument|gen_entry_copy_xattrs|ACL_TYPE_DEFAULT\): Permission denied`
	ignores := c.given(`--ignore-existing`)
	if ignores {
		stumble += `|opendir .*: (Not a directory|Too many levels|No such file)`
	}
	if c.given(` -L .*(s2/|--existing)|--existing.* -L `) { // it also follows symlinks that are not to be copied
		stumble += `|readlink_stat|symlink has no referent`
	}
	_, complaints, _ := strings.Cut(want.said, "standard error:\n")
	if rest := regexp.MustCompile(`.*(`+stumble+`|rsync error:|failed verification|-dest arg does not exist).*\n`).ReplaceAllString(complaints, ""); got.code == 0 && want.code == 23 && rest == "" && want.says(stumble) {
		got.code = 23
	}
	// rsync's dry run does not foresee that nothing can be made below an entry that is not a directory.
	if c.given(`--ignore-existing|--no-implied-dirs`) && c.given(` -n `) && want.code == 0 && got.says(`mkdir .*Not a directory`) {
		want.code = got.code
	}
	// Nor that a destination which is a dangling symlink cannot be made.
	if c.given(` -n `) && want.code == 0 && got.code == 11 && got.says(`is a symlink to nothing`) {
		want.code, want.lines = got.code, got.lines
	}

	// An error stops all of our deletions, and those of rsync that are still to come. For rsync, that stumble is one.
	if got.says(`IO error encountered`) && want.code == 23 {
		c.allowFewerDeletions(got, want)
	} else if ignores && want.says(`opendir `) {
		c.allowFewerDeletions(want, got)
	}
}

func (c trial) allowFewerDeletions(keeper, deleter *result) {
	deleter.lines = slices.DeleteFunc(deleter.lines, func(line string) bool {
		return strings.Contains(line, "deleting ") && !slices.Contains(keeper.lines, line)
	})
	for p := range c.before {
		_, isKept := keeper.tree[p]
		if _, isLeft := deleter.tree[p]; p[0] == 'd' && isKept && !isLeft {
			keeper.tree.forget(p)
		}
	}
}

func (c trial) allowOtherLines(got, want *result) {
	onlyTheirs := func(isAllowed func(line string) bool) {
		want.lines = slices.DeleteFunc(want.lines, func(line string) bool { return !slices.Contains(got.lines, line) && isAllowed(line) })
	}
	// With -v, rsync names a file that differs from the other tree's only in its metadata.
	if c.given(` -v .*-dest=`) && !c.given(`--out-format`) {
		onlyTheirs(func(line string) bool {
			return !strings.Contains(line, " ") && (c.before["ref/"+line].is('-') || c.before["ref2/"+line].is('-'))
		})
	}
	// rsync sends a file again when its old part turns out to differ.
	for _, retried := range regexp.MustCompile(`WARNING: (\S+) failed verification`).FindAllStringSubmatch(want.said, -1) {
		onlyTheirs(func(line string) bool { return nameIn(line) == retried[1] })
		dropLines(`^(Number of regular|Total transferred|Literal|Matched)`, got, want)
	}
	// rsync remarks on a source that is named twice, and not on an unsafe symlink that it ignores anyway.
	dropLines(`^sender file already removed`, want)
	if c.given(`existing`) {
		dropLines(`^ignoring unsafe`, got, want)
	}
	// rsync links a name again that was linked already.
	if c.given(`^-aH.*--link-dest`) {
		onlyTheirs(regexp.MustCompile(`^hf {10}\S+ => `).MatchString)
	}
	// rsync compares a destination that it makes with the other tree in ways of its own, for a lone directory by its new name.
	if c.given(`-dest=.* new/?$`) && len(c.inNew(want.tree)) == 0 {
		dropLines(`/( |$)|^Number of created`, got, want)
	} else if c.given(`-dest=.* (new/?|d/a)$`) && c.given(` (--mkpath|-O) `) {
		dropLines(`^(.{11} )?\./( |$)`, got, want)
	}
	// A directory may be in the way of a file that has no line, so byWriter cannot tell who deletes it.
	if c.given(`--compare-dest`) {
		for _, r := range []*result{got, want} {
			deletions := 0 // which come first
			for deletions < len(r.lines) && strings.Contains(r.lines[deletions], "deleting ") {
				deletions++
			}
			slices.Sort(r.lines[:deletions])
		}
	}
	// By the time that rsync comes to a name, it may have changed the old inode through another.
	if c.given(` s2/`) {
		for _, r := range []*result{got, want} {
			r.lines = slices.DeleteFunc(r.lines, func(line string) bool {
				return strings.HasPrefix(line, ".f") && len(c.before.otherNames("d/"+nameIn(line))) > 0
			})
		}
	}
	for _, r := range []*result{got, want} {
		for i, line := range r.lines {
			if old := c.before["d/"+nameIn(line)]; strings.HasPrefix(line, "hf") && old.content != "" && !old.is('-') { // it compares a further name even with another type
				r.lines[i] = "hf+++++++++" + line[11:]
			} else if strings.HasPrefix(line, "hf.") && line[10] == 'x' { // and at times its attributes, which are the leader's
				r.lines[i] = line[:10] + "." + line[11:]
			} else if strings.HasPrefix(line, ">f") && line[2] != '+' && len(c.before.otherNames("d/"+nameIn(line))) > 0 {
				r.lines[i] = line[:4] + "....." + line[9:]
			}
		}
	}
}

func (trial) inNew(tree treeState) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(tree)), func(p string) bool { return !strings.HasPrefix(p, "new/") })
}

func dropLines(pattern string, results ...*result) {
	matches := regexp.MustCompile(pattern).MatchString
	for _, r := range results {
		r.lines = slices.DeleteFunc(r.lines, matches)
	}
}
