package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ringsync/internal/test/testenv"
)

// drawCommand returns rsync's arguments, as shell words, and adds to the world what they need.
func drawCommand(t *rapid.T, w world) string {
	words := []string{pick(t, "base", "-a", "-a", "-a", "-aH", "-aHAX", "-r", "-rt", "-rlpD", "-dlt", "-lptgo"), pick(t, "output", "-i", "-i", "-i --stats", "-v", "-ii", "-v --out-format='%i %n%L %B %U'")}
	for _, group := range [][]string{
		{"--delete", "--del", "--delete-before", "--delete-delay", "--delete-after", "--delete-excluded", "--force"},
		{"--delete"},
		{"-c", "-I", "--size-only", "--modify-window=1", "--modify-window=-1", "-u", "-cI"},
		{"--existing", "--ignore-existing", "--max-size=3", "--min-size=1", "-u"},
		{"--no-p", "--no-t", "--no-o", "--no-g", "--no-l", "--no-D", "-O", "-J", "-E --no-p", "-A", "-X", "-S", "-z -W"},
		{"--exclude=a", "--exclude='*.o'", "--include='*/' --exclude=b", "--exclude=/a/", "-f 'P b'", "-F", "-FF", "-f ':e .rsync-filter'", "-f '. rules'", "--exclude-from=rules"},
		{"-b", "--backup-dir=../old", "-b --suffix=.bak", "--link-dest=../ref", "--link-dest=../ref --link-dest=../ref2"},
		{"-n", "-L", "-x", "--mkpath"},
	} {
		if rapid.IntRange(0, 9).Draw(t, "use") >= 7 {
			words = append(words, pick(t, "flag", group...))
		}
	}
	words = drawWritingFlags(t, w, drawChoosingFlags(t, w, words))
	if strings.Contains(words[0], "H") { // which name leads would depend on the symlinks
		words = without(words, []string{"-L"})
	}
	if slices.ContainsFunc(words, regexp.MustCompile(`--link-dest|X`).MatchString) { // with which rsync sets modes unasked
		words = append(words, "-pt")
	}
	if slices.Contains(words, "--modify-window=-1") { // with which rsync's -u overwrites a file that is newer by a second
		words = without(words, []string{"-u"})
	}
	if strings.Contains(words[0], "H") { // rsync can hang
		words = without(words, []string{"--safe-links"})
	}
	w["rules"] = node{Kind: "file", Mode: 0o644, Data: "# a comment\n+ a/a\n- a\n"}

	inside := append(w.paths("s/"), "s/missing")
	some := func() string {
		entry := pick(t, "entry", inside...)
		if w[entry].Kind == "symlink" {
			return entry
		}
		return entry + pick(t, "slash", "", "", "/")
	}
	switch pick(t, "operands", "contents", "contents", "contents", "several", "relative", "list") {
	case "contents":
		words = append(words, pick(t, "source", "s/", "s/", "s/.", "s//", "s"))
	case "several": // for which rsync lets the rules found in one source reach the others
		words = without(words, []string{"-F", "-FF", "-f ':e .rsync-filter'"})
		words = append(words, pick(t, "first", "s/", "s2/", some()), pick(t, "second", "", "s2/", "s2/a", some()))
	case "relative":
		first := some()
		if strings.HasPrefix(first, "s/missing") { // after which rsync does not read the rules at the top
			words = without(words, []string{"-F", "-FF", "-f ':e .rsync-filter'"})
		}
		words = append(words, "-R", strings.Replace(first, "s/", pick(t, "cut", "s/./", "s/./", "./s/", `"$PWD"/s/./`), 1), pick(t, "second", "", "s2/./a", "s/./b"))
	case "list": // likewise
		words = without(words, []string{"-F", "-FF", "-f ':e .rsync-filter'"})
		list := ""
		for range 3 {
			list += pick(t, "dot", "", "./") + strings.TrimPrefix(some(), "s/") + "\n"
		}
		w["list"] = node{Kind: "file", Mode: 0o644, Data: list}
		words = append(words, pick(t, "list", "--files-from=list", "-r --files-from=- <list", "--no-R --files-from=list"), "s")
	}
	return strings.Join(append(words, pick(t, "dest", "d", "d", "d/", "d//", "new", "new/", "d/a")), " ")
}

// result is what the two programs must agree on.
type result struct {
	code  int
	lines []string
	tree  treeState
	said  string // on both streams, and not compared
}

func (r result) says(pattern string) bool { return regexp.MustCompile(pattern).MatchString(r.said) }

// runIn has ringsync hold its lines, so that their order does not depend on how long the run takes.
func (b *box) runIn(dir, command string) (r result, printed string) {
	var stdout, stderr bytes.Buffer
	cmd := b.command("cd " + dir + "; " + strings.ReplaceAll(command, "ringsync rsync", "ringsync rsync --outbuf=B"))
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	r.code = exitCode(b.T, cmd.Run())

	// The rest is about rsync's protocol, or is worded for people.
	notCompared := regexp.MustCompile(`^(|sent .*|total size .*|File list .*|Total bytes .*|cannot delete .*|IO error .*|--link-dest .*|.* file list.*|done|created .*|delta-transmission .*|total: .*)$`)
	r.lines = slices.DeleteFunc(strings.Split(stdout.String(), "\n"), notCompared.MatchString)
	r.lines = byWriter(r.lines)
	r.tree, r.said = b.comparedTree(dir), stdout.String()+"standard error:\n"+stderr.String()
	return r, r.said
}

// comparedTree keeps only the times that were given: the others are the time of the run.
func (b *box) comparedTree(dir string) treeState {
	stamp := regexp.MustCompile(`\{(\d+) \d+\}`)
	tree := b.treeState(dir).keeping(func(e entry) entry {
		e.metadata = stamp.ReplaceAllStringFunc(e.metadata, func(s string) string {
			if !strings.HasPrefix(s, "{10000000") {
				return "now"
			} else if e.content[0] != '-' {
				return s[:11]
			}
			return s
		})
		return entry{content: e.content, metadata: e.metadata}
	})
	maps.DeleteFunc(tree, func(path string, e entry) bool { // of backups, the files are compared
		return e.content[0] == 'd' && (path == "" || strings.Contains(path, "old"))
	})
	return tree
}

// byWriter keeps the order of lines, except between those that different processes of rsync race to write. It drops repeats.
func byWriter(lines []string) (ordered []string) {
	deletion := regexp.MustCompile(`^\*?deleting +([^ ]+)`)
	writer := func(line string) int {
		deleted := deletion.FindStringSubmatch(line)
		switch {
		case deleted != nil && slices.ContainsFunc(lines, func(other string) bool {
			other, _, _ = strings.Cut(other, "> ") // a link's target is not an entry
			return !deletion.MatchString(other) && slices.ContainsFunc(strings.Fields(other), func(name string) bool { return strings.HasPrefix(deleted[1], name+"/") })
		}):
			return 0 // it was in the way of another entry
		case deleted != nil:
			return 1
		case strings.HasPrefix(line, "skipping "), strings.HasPrefix(line, "ignoring unsafe "), strings.HasSuffix(line, " is uptodate"):
			return 2
		case strings.Contains(line, " => "):
			return 3
		}
		return 4
	}
	for _, line := range slices.SortedStableFunc(slices.Values(lines), func(a, b string) int { return writer(a) - writer(b) }) {
		if !slices.Contains(ordered, line) {
			ordered = append(ordered, line)
		}
	}
	return ordered
}

// trial is a command, and the world that it runs in.
type trial struct {
	world world
	args  string
	// before is the world as it was built.
	before treeState
}

func drawTrial(t *rapid.T) trial {
	w := world{".": {Kind: "dir", Mode: 0o755}}
	w.drawRoot(t, "s", "")
	for _, root := range []string{"s2", "d", "ref", "ref2"} {
		w.drawRoot(t, root, "s")
	}
	w.drawLinks(t, "s/")
	w.copyLinks(t, "s/", "d/", "ref/")
	c := trial{world: w, args: drawCommand(t, w)}
	c.avoidAccidents()
	return c
}

// given reports whether the command matches the pattern.
func (c trial) given(pattern string) bool { return regexp.MustCompile(pattern).MatchString(c.args) }

// try runs both programs. It returns how they differ, if they do, and all that it takes to see why.
func (b *box) try(c trial) (problem, details string) {
	b.sh("chmod -fR u+rwx theirs ours || true; rm -rf theirs ours")
	c.world.build(b, b.path("theirs"))
	c.world.build(b, b.path("ours"))
	c.before = b.comparedTree("ours")
	want, theirs := b.runIn("theirs", "timeout -k 1 15 rsync "+c.args)
	if want.code == 2 && want.says(`hard-link gnum \d+ precedes|\(finish_hard_link\)`) { // rsync has crashed, so there is no oracle
		return "", ""
	}
	got, ours := b.runIn("ours", "ringsync rsync "+c.args)
	c.allowOtherTrees(&got, &want)
	c.allowOtherFailures(&got, &want)
	c.allowOtherLines(&got, &want)
	got, want = allowKnownDifferences(c, got, want)
	got, want = allowChoosingDifferences(c, got, want)
	got, want = allowWritingDifferences(c, got, want)
	if diff := got.tree.diff(want.tree); diff != "" {
		problem = "\n" + diff
	}
	if got.code != want.code {
		problem += fmt.Sprintf("\nexit code %d, want %d", got.code, want.code)
	}
	if !slices.Equal(got.lines, want.lines) {
		problem += fmt.Sprintf("\nlines or their order: only ours %q, only rsync's %q", without(got.lines, want.lines), without(want.lines, got.lines))
	}
	if got.code == 0 && !strings.HasSuffix(ours, "standard error:\n") {
		problem += "\nstandard error is not silent"
	}
	return problem, fmt.Sprintf("rsync printed:\n%s\nwe printed:\n%s\nin:\n%v", theirs, ours, c.world)
}

// survey runs numbered cases, and neither stops nor shrinks. RSYNC_SURVEY=2000 asks for the first
// 2000, and 2000-2999 for those. Odd ones run as root. One case alone, as in 17-17, is shown in full.
func (b *box) survey(asked string) {
	var first, last int
	if n, _ := fmt.Sscanf(asked, "%d-%d", &first, &last); n == 0 {
		b.Fatalf("RSYNC_SURVEY=%s is neither a number nor a range", asked)
	} else if n == 1 {
		first, last = 0, first-1
	}
	var ran, differing int
	for number := first; number <= last; number++ {
		if (number%2 == 1) != b.root {
			continue
		}
		ran++
		c := rapid.Custom(drawTrial).Example(number)
		if problem, details := b.try(c); problem != "" {
			differing++
			if first == last {
				problem += "\n\n" + details
			}
			b.Errorf("case %d: rsync %s%s", number, c.args, problem)
		}
	}
	b.Logf("%d of %d cases differ", differing, ran)
}

func TestRsyncModeAgreesWithRsync(t *testing.T) {
	testenv.NeedTools(t, "rsync")
	seeded(t, 20)
	for _, user := range []string{"user", "root"} {
		t.Run(user, func(t *testing.T) {
			b := newBox(t)
			if t.Parallel(); user == "root" {
				b = b.asRoot()
			}
			if asked := os.Getenv("RSYNC_SURVEY"); asked != "" {
				b.survey(asked)
				return
			}
			rapid.Check(t, func(t *rapid.T) {
				c := drawTrial(t)
				if problem, details := b.try(c); problem != "" {
					t.Fatalf("rsync %s%s\n\n%s", c.args, problem, details)
				}
			})
		})
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// allowKnownDifferences takes out what docs/rsync.md lists as different.
func allowKnownDifferences(c trial, got, want result) (result, result) {
	drop := func(pattern string) {
		matches := regexp.MustCompile(pattern).MatchString
		got.lines, want.lines = slices.DeleteFunc(got.lines, matches), slices.DeleteFunc(want.lines, matches)
	}
	if !c.given(` s[/.]* [^ ]+$`) || c.given(`--files-from|existing| s2?/.* s2?/`) { // rsync counts what it lists twice, or then skips
		drop(`^(Number of files|Total file size)`)
	}
	if c.given(`existing`) {
		drop(`^skipping non-regular`)
	}
	if c.given(`^-l`) {
		drop(`^skipping directory`)
	}
	if c.given(`^-aH.* -n `) { // rsync then compares a further name even with an entry of another type, or with what --link-dest replaces
		drop(`^hf|^Number of created`)
	}
	for _, lines := range [][]string{got.lines, want.lines} { // a new mode is a new mask in the ACL
		for i, line := range lines {
			lines[i] = regexp.MustCompile(`^(.{5})[p.](...)a`).ReplaceAllString(line, "${1}p$2.")
		}
	}
	if want.code == 23 { // rsync announces and counts an item before it tries, and we after
		drop(`^[A-Z][a-z ]+: `)
		want.lines = without(want.lines, without(want.lines, got.lines))
		for _, tree := range []treeState{got.tree, want.tree} {
			for path, e := range tree {
				if e.content[0] == 'd' { // whose time depends on how far the failed entry got
					tree[path] = entry{content: e.content}
				}
			}
		}
	}
	return got, want
}
