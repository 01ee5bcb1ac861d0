package e2e

import (
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"ringsync/internal/test/testenv"
)

// mixedRun is one sync of random trees with random flags, and how the trees were before it.
type mixedRun struct {
	randomTrees
	t                *rapid.T
	selection, flags []string // the second includes the first
	source, dest     treeState
	newer            map[string]bool // files that -u must keep
}

func TestPromisesHoldUnderMixedFlags(t *testing.T) {
	testenv.NeedTools(t, "setfattr", "setfacl")
	seeded(t, 15)
	b := newBox(t).asRoot()
	rapid.Check(t, func(t *rapid.T) {
		r := mixedRun{t: t, selection: drawFlags(t, "--exclude=b/|--exclude=b|--exclude=/a/|--exclude=/a/b", "-x", "-L")}
		r.flags = slices.Concat(r.selection, drawFlags(t, "-c", "--link-dest=../ref", "--manifest=m", "--verify", "-j1"))
		switch kind := pick(t, "kind", "--delete", "", "--delete-before", "--delete-excluded", "--no-clobber"); kind {
		case "":
			r.flags = append(r.flags, drawFlags(t, "-u", "--backup-dir=../old")...)
		case "--no-clobber":
			r.flags = append(r.flags, kind)
		default:
			r.flags = slices.Concat(r.flags, []string{kind}, drawFlags(t, "-u", "--backup-dir=../old", "--force-delete"))
		}
		if !r.has("--no-clobber", "-u", "--backup-dir") { // most edits in the destination are conflicts, and a run that fails promises less
			r.flags = append(r.flags, drawFlags(t, "--overwrite")...)
		}
		var remove func()
		r.randomTrees, remove = drawTrees(t, b, r.has("-L"))
		defer remove()
		r.check()
	})
}

func (r mixedRun) has(prefixes ...string) bool { return hasFlag(r.flags, prefixes...) }

// sync runs in one of the twins, and returns the two streams apart.
func (r mixedRun) sync(twin, flag string) (code int, stdout output, stderr string) {
	code, stdout = r.attempt(fmt.Sprintf("cd %s; $SYNC %s %s ../s d 2> ../stderr", twin, flag, strings.Join(r.flags, " ")))
	printed, err := os.ReadFile(r.path("stderr"))
	testenv.Check(r, err)
	r.t.Logf("sync %s %s: exit code %d\n%s%s", flag, r.flags, code, stdout.text, printed)
	stdout.text = regexp.MustCompile(` verified=\d+`).ReplaceAllString(stdout.text, "") // a dry run reads nothing back
	return code, stdout, string(printed)
}

// expectNone fails the promise if there is a problem.
func (r mixedRun) expectNone(promise, problem string) {
	if problem != "" {
		r.t.Errorf("broken: %s: %s", promise, problem)
	}
}

func (r mixedRun) check() {
	r.source, r.dest = r.sourceState(), r.treeState("one/d")
	r.newer = r.newerInDestination()
	whole, ref := r.treeState("one"), r.treeState("one/ref").copyable()

	dryCode, foreseen, _ := r.sync("one", "-n")
	r.expectNone("-n changes nothing", r.treeState("one").diff(whole))
	code, done, warnings := r.sync("one", "-v")
	quietCode, _, _ := r.sync("two", "-q")

	if dryCode != code || !slices.Equal(sortedActions(foreseen), sortedActions(done)) {
		r.expectNone("-n tells the truth", fmt.Sprintf("exit code %d after %q, against %d after %q", dryCode, sortedActions(foreseen), code, sortedActions(done)))
	}
	if quietCode != code {
		r.expectNone("-v changes nothing", fmt.Sprintf("exit code %d, against %d", code, quietCode))
	}
	r.expectNone("-v changes nothing", r.outcome("one").diff(r.outcome("two")))
	r.expectNone("the snapshot is unchanged", r.treeState("one/ref").copyable().diff(ref))
	r.expectNone("no temporary entry stays", strings.Join(r.temporariesIn("."), " "))
	r.checkSurvivors()
	switch code {
	case 0:
		r.checkAgainstVerify(warnings)
		r.checkSecondRun()
	case 1:
		if !strings.Contains(warnings, "ringsync: ") {
			r.expectNone("a failure is explained", "nothing was printed")
		}
	default:
		r.expectNone("a refusal changes nothing", r.treeState("one").diff(whole))
	}
	r.expectNone("the source is unchanged", r.sourceState().diff(r.source))
}

func (r mixedRun) newerInDestination() map[string]bool {
	modified := func(name string) time.Time {
		info, err := os.Lstat(r.path(name))
		testenv.Check(r, err)
		return info.ModTime()
	}
	newer := map[string]bool{}
	for name, e := range r.dest {
		if r.has("-u") && e.isRegular() && r.source[name].isRegular() && modified("one/d/"+name).After(modified("s/"+name)) {
			newer[name] = true
		}
	}
	return newer
}

func (r mixedRun) checkSurvivors() {
	after, backups := r.treeState("one/d"), r.treeState("one")
	for _, name := range slices.Sorted(maps.Keys(r.dest)) {
		old := r.dest[name]
		if after[name].content == old.content {
			continue
		}
		if reason := r.protection(name); reason != "" {
			r.expectNone("a protected entry survives", name+" is "+reason)
		}
		if r.has("--backup-dir") && !old.isDirectory() && backups["old/"+name].content != old.content {
			r.expectNone("what goes is backed up", name)
		}
	}
}

// protection says why an entry of the destination must keep its content, or nothing.
func (r mixedRun) protection(name string) string {
	_, inSource := r.source[name]
	belowMount := strings.HasPrefix(name, "c/")
	switch {
	case r.isExcluded(name) && !r.has("--delete-excluded"):
		return "excluded"
	case !inSource && !r.has("--delete"):
		return "extra, with no --delete"
	case inSource && r.has("--no-clobber") && !r.isExcluded(name):
		return "kept by --no-clobber"
	case r.newer[name] && !r.isExcluded(name):
		return "newer"
	case belowMount && r.destMount != "" && !r.source["c"].isDirectory():
		return "on a mount that the source has no directory for"
	case belowMount && r.has("-x") && !inSource && r.destMount != "" && !r.isBelowAFile(name):
		return "on a mount, with -x"
	case belowMount && r.has("-x") && r.sourceMount != "":
		return "the copy of a mount, with -x"
	}
	return ""
}

// isBelowAFile reports an entry in a directory whose name the source has for something else.
func (r mixedRun) isBelowAFile(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if e, ok := r.source[dir]; ok && !e.isDirectory() {
			return true
		}
	}
	return false
}

// isExcluded applies the drawn pattern to an entry of the destination, and to the directories above it.
func (r mixedRun) isExcluded(name string) bool {
	for _, flag := range r.selection {
		pattern, isRule := strings.CutPrefix(flag, "--exclude=")
		pattern, onlyDirectories := strings.CutSuffix(pattern, "/")
		for at := name; isRule && at != "." && at != ""; at = path.Dir(at) {
			if (pattern == path.Base(at) || pattern == "/"+at) && (!onlyDirectories || r.dest[at].isDirectory()) {
				return true
			}
		}
	}
	return false
}

func (r mixedRun) checkAgainstVerify(warnings string) {
	code, out := r.attempt("ringsync verify --strict --json s one/d 2>/dev/null " + strings.Join(r.selection, " "))
	if code > 1 {
		r.expectNone("exit code 0 means a copy", out.text)
	}
	for line := range strings.Lines(out.text) {
		finding := output{r.T, line}.jsonLines()[0]
		if (finding.Type == "finding" || finding.Type == "error") && !r.excuses(finding, line, warnings) {
			r.expectNone("exit code 0 means a copy", line)
		}
	}
	if r.has("--manifest") && len(r.newer) == 0 {
		// --strict would find extras, and is implied by an empty manifest.
		if _, out := r.attempt("cd one; ringsync verify --manifest m d"); regexp.MustCompile(`differs|missing|failed|no such`).MatchString(out.text) {
			r.expectNone("exit code 0 means a true manifest", out.text)
		}
	}
}

// excuses reports a finding that the flags asked for, or that a warning announced.
func (r mixedRun) excuses(finding jsonLine, line, warnings string) bool {
	switch {
	case finding.Finding == "extra":
		onMount := finding.Path == "c" || strings.HasPrefix(finding.Path, "c/")
		return !r.has("--delete") || onMount && (strings.Contains(warnings, "d/c") || r.has("-x") && r.destMount != "")
	case finding.Finding != "differs":
		return false
	case strings.Contains(line, "hard links"):
		return len(r.newer) > 0 || strings.Contains(warnings, "hard links")
	}
	return r.newer[finding.Path]
}

// standingRemarks matches what is as true of a second run as of the first.
const standingRemarks = `(?m)^(skip-mount .*|.*warning: .*(is a mount point|--update keeps).*)\n`

func (r mixedRun) checkSecondRun() {
	before := r.treeState("one")
	code, out, warnings := r.sync("one", "-v")
	said := regexp.MustCompile(standingRemarks).ReplaceAllString(warnings+out.text, "")
	if code != 0 || !regexp.MustCompile(idleSummary).MatchString(said) {
		r.expectNone("a second run says nothing", said)
	}
	after := r.treeState("one")
	for _, rewritten := range []string{"", "m"} { // the manifest, and so its directory
		delete(before, rewritten)
		delete(after, rewritten)
	}
	r.expectNone("a second run does nothing", after.diff(before))
}

func TestRsyncModeDoesTheSameWhateverItPrints(t *testing.T) {
	testenv.NeedTools(t, "setfattr", "setfacl")
	seeded(t, 8)
	b := newBox(t).asRoot()
	rapid.Check(t, func(t *rapid.T) {
		flags := drawFlags(t, "--exclude=b|--exclude=b/", "-x", "-L", "-AX", "-c|--size-only", "-u|--ignore-existing",
			"--delete|--delete-after|--delete-excluded|--force", "--backup-dir=../old|-b")
		flags = append(flags, pick(t, "links", "-aH", "-aH --link-dest=../ref", "-a --link-dest=../ref", "-a"))
		trees, remove := drawTrees(t, b, hasFlag(flags, "-L"))
		defer remove()
		if pick(t, "lookalikes", false, true) { // two candidates for one file, of which only the bytes differ
			trees.sh(`echo 1 > s/x; ln s/x s/y
				for twin in one two; do cp -p s/x $twin/ref; echo 2 > $twin/ref/y; touch -r s/x $twin/ref/y; done`)
		}
		source, command := trees.sourceState(), "ringsync rsync ../s/ d "+strings.Join(flags, " ")

		silentCode, _ := trees.attempt("cd one; " + command)
		code, out := trees.attempt("cd two; " + command + pick(t, "printing", " -v", " -i"))
		problems := trees.outcome("two").diff(trees.outcome("one")) + trees.sourceState().diff(source) + strings.Join(trees.temporariesIn("."), " ")
		if problems != "" || code != silentCode {
			t.Fatalf("%s: exit code %d, and %d when silent\n%s\n%s", command, code, silentCode, problems, out.text)
		}
	})
}
