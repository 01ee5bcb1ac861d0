package e2e

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ringsync/internal/test/testenv"
)

// seeded makes property tests repeatable and quick, unless the flags say otherwise.
func seeded(t *testing.T, checks int) {
	seed := map[string]string{"": "1", "push": "1000", "pull": "2000"}[direction()]
	if direction() != "" {
		checks = min(checks, 10)
	}
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, value := range map[string]string{"rapid.seed": seed, "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"} {
		if !given[name] {
			testenv.Check(t, flag.Lookup(name).Value.Set(value))
		}
	}
}

// edits draws shell commands over a few names, so that they often collide.
// Those that make no sense for the tree at hand fail, and that is fine.
func edits(t *rapid.T) string {
	path := rapid.Custom(func(t *rapid.T) string {
		return "./" + strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 3).Draw(t, "names"), "/")
	})
	edit := rapid.Custom(func(t *rapid.T) string {
		p, q := path.Draw(t, "path"), path.Draw(t, "other")
		size := rapid.SampledFrom([]int{0, 1, 4096, 70_001, 1_200_000}).Draw(t, "size")
		stamp := fmt.Sprintf("touch -h -d @%d.%d %s", 1e9+rapid.IntRange(0, 1e8).Draw(t, "second"), size, p)
		room := fmt.Sprintf("mkdir -p $(dirname %s); rm -rf %s; ", p, p)
		return rapid.SampledFrom([]string{
			room + fmt.Sprintf("head -c %d /dev/urandom > %s", size, p),
			room + fmt.Sprintf("truncate -s %d %s; echo end >> %s", size, p, p),
			fmt.Sprintf("test -f %s && head -c %d /dev/urandom > %s", p, size, p),
			room + "mkdir " + p, room + "mkfifo " + p, room + "ln -s nowhere" + q[2:3] + " " + p,
			room + "ln -PT " + q + " " + p, room + "ln -PT $(find . ! -type d | sort | head -1) " + p, room + "cp -aT " + q + " " + p,
			"mv -T " + p + " " + q, "rm -rf " + p, stamp,
			"chmod " + rapid.SampledFrom([]string{"700", "755", "2750", "1777"}).Draw(t, "mode") + " " + p,
			fmt.Sprintf("setfattr -n user.n -v %d %s", size, p), "setfacl -m u:5:rx " + p,
		}).Draw(t, "edit")
	})
	return "set +e; exec 2>/dev/null; " + nextTick + strings.Join(rapid.SliceOfN(edit, 3, 14).Draw(t, "edits"), "\n"+nextTick) + "\n" + nextTick
}

// nextTick waits for the clock that dates files, so that no two writes share an mtime by chance.
const nextTick = `touch "$HOME/then"; until touch "$HOME/now" && [ "$HOME/now" -nt "$HOME/then" ]; do :; done; `

func sortedActions(out output) []string {
	lines := strings.Split(regexp.MustCompile(`(?m)^(would sync|synced)| engine=\S+ ms=\d+`).ReplaceAllString(out.text, ""), "\n")
	slices.Sort(lines)
	return lines
}

func TestRandomTreesAndEdits(t *testing.T) {
	testenv.NeedTools(t, "rsync", "setfattr", "setfacl")
	seeded(t, 3)
	// Auto moves these files as the two blocking engines do.
	inEngines(t, without(testedEngines(), []string{"rw", "kernel"}), func(b *box) {
		b.Parallel()
		b.onDisk()
		rapid.Check(b, func(t *rapid.T) {
			b.sh("rm -rf s d snap; mkdir s d; : > s/anchor")
			for range 3 {
				b.sh("cd s; " + edits(t))
				if rapid.Bool().Draw(t, "tamper") {
					b.sh("cd d; " + edits(t))
				}
				flags := rapid.SampledFrom([]string{"", "-j1", ifLocal("--direct"), "--verify", ifLocal("--chunk 4K --depth 2")}).Draw(t, "flags")
				b.sh("rm -rf snap; " + rapid.SampledFrom([]string{"mkdir snap", "cp -al d snap"}).Draw(t, "snapshot"))
				source, dest, snap := b.treeState("s"), b.treeState("d"), b.treeState("snap").copyable()

				foreseen := sortedActions(b.sh("$SYNC -c --overwrite --delete --force-delete -n s d"))
				problems := b.treeState("d").diff(dest)
				done := sortedActions(b.sh("$SYNC -c --overwrite --delete --force-delete -v s d " + flags + " | sed 's/ verified=[0-9]*//'"))
				if !slices.Equal(foreseen, done) {
					problems += fmt.Sprintf("the dry run said %q, and the run did %q", foreseen, done)
				}
				problems += b.treeState("s").diff(source) + b.treeState("d").copyable().diff(source.copyable()) + b.treeState("snap").copyable().diff(snap)
				problems += b.sh("rsync -naHAXci --delete s/ d/; $SYNC -v --delete s d | grep -v '^synced 0 files' || true").text
				if problems != "" {
					t.Fatal(problems)
				}
			}
		})
	})
}
