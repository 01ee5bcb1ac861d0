//go:build sweep && !race

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

// makeNames gives one file many names in a new directory, or with apart, makes as many files.
func (b *box) makeNames(dir, content string, apart bool) {
	const names = 10_000
	testenv.Check(b, os.Mkdir(b.path(dir), 0o755))
	for i := range names {
		if name := b.path(fmt.Sprint(dir, "/", i)); i == 0 || apart {
			testenv.Check(b, os.WriteFile(name, []byte(content), 0o644))
		} else {
			testenv.Check(b, os.Link(b.path(dir+"/0"), name))
		}
	}
}

func TestManyNamesOfOneFile(t *testing.T) {
	const dated = "find s d -type f -exec touch -d @1600000000 {} +; "
	for name, c := range map[string]struct {
		apart  bool // in the destination
		code   int
		script string
	}{
		"kept by -u":                {false, 0, "touch -d tomorrow d/0; $SYNC -u s d"},
		"kept by --no-clobber":      {false, 1, "echo other > d/0; $SYNC --no-clobber s d"},
		"kept by --ignore-existing": {false, 0, "ringsync rsync -aH --ignore-existing s/ d"},
		"left out by --existing":    {false, 0, "mkdir e; ringsync rsync -aH --existing s/ e"},
		"unwritable":                {false, 1, "mkdir e; mount -o ro -t tmpfs none e; trap 'umount e' EXIT; $SYNC s e"},
		"unchanged":                 {false, 0, dated + "$SYNC s d"},
		"joined":                    {true, 0, dated + "$SYNC s d"},
		"joined, in another mode":   {true, 0, dated + "cp -al d snap; chmod 600 s/0; $SYNC s d"},
		"joined by rsync":           {true, 0, dated + "ringsync rsync -aHi s/ d"},
		"parted":                    {true, 0, dated + "$SYNC d s"},
		"not in --link-dest":        {true, 0, dated + "chmod 600 s/0; $SYNC --link-dest ../d s e"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t).asRoot().inMemory()
			b.makeNames("s", "same", false)
			b.makeNames("d", "same", c.apart)
			b.exits(c.code, fewCPUSeconds+c.script+" > log 2>&1")
		})
	}
}

// makeChain makes directories one in another, each with a file.
func (b *box) makeChain(top, name string, levels int) {
	testenv.Check(b, os.Mkdir(b.path(top), 0o755))
	dir, err := os.OpenRoot(b.path(top))
	testenv.Check(b, err)
	for range levels {
		testenv.Check(b, dir.WriteFile("f", []byte("x"), 0o644))
		testenv.Check(b, dir.Mkdir(name, 0o755))
		next, err := dir.OpenRoot(name)
		testenv.Check(b, err)
		testenv.Check(b, dir.Close())
		dir = next
	}
	testenv.Check(b, dir.Close())
}

func TestCallsGrowWithDepthAndNoFaster(t *testing.T) {
	testenv.NeedTools(t, "strace")
	forVariants(t, []string{
		"true; sync s d",
		"$SYNC s d; sync s d",
		"$SYNC s d; sync --verify --manifest m s d",
		"$SYNC s d; sync --link-dest ../d s e",
		"$SYNC s d; sync --delete-excluded --force-delete --exclude 'n*' s d",
		"$SYNC s d; sync --delete-excluded --force-delete --exclude 'n*' --backup-dir ../old s d",
	}, func(b *box, variant string) {
		before, args, _ := strings.Cut(variant, "; ")
		calls := func(levels int) int {
			b := newBox(b.T).asRoot().inMemory()
			b.makeChain("s", strings.Repeat("n", 250), levels) // the path passes PATH_MAX every 16 levels
			b.sh(before)
			return b.fileCalls(args + " -j1")
		}
		if shallow, deep := calls(30), calls(120); deep > 6*shallow {
			b.Errorf("%d system calls for 30 levels, and %d for four times as many", shallow, deep)
		}
	})
}

func TestDeepestTreeTakesLittleTime(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot().inMemory()
	b.makeChain("s", "dir", 4000)
	// Resolving each path from the root would take minutes. The limit leaves room for the race detector.
	b.sh("ulimit -t 60; $SYNC s d; $SYNC s d; $SYNC --delete-excluded --force-delete --exclude /dir s d").has("^synced 4000 files", "unchanged=4000", "deleted=7999")
}

func TestWatchForgetsTheOldNamesOfARenamedTree(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot().inMemory()
	// Long paths make each forgotten name count: 0.9 MB for each rename.
	long := strings.Repeat(strings.Repeat("n", 250)+"/", 12)
	b.sh("mkdir -p s/0/" + long + "; : > s/anchor; cd s/0/" + long + "; mkdir $(seq 300)")
	w := b.watch("--delete --rescan 0")
	renames := 0
	residentAfter := func(more int) float64 {
		for range more {
			b.sh(fmt.Sprintf("mv s/%d s/%d", renames, renames+1))
			await(t, "the old name to go", func() bool {
				_, err := os.Lstat(b.path(fmt.Sprint("d/", renames)))
				return err != nil
			})
			renames++
		}
		return b.sh(fmt.Sprintf("cat /proc/%d/status", w.process.Process.Pid)).number(`^RssAnon:\s+(\d+) kB`) / 1024
	}
	if early, late := residentAfter(10), residentAfter(40); late > early+20 && !detectsRaces() {
		t.Errorf("%.0f MiB after 10 renames, and %.0f MiB after 50", early, late)
	}
	w.converges()
	w.stop()
}
