package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

// fill is a shell function that makes a directory with so many files, each of its own size.
const fill = `fill() { mkdir -p "$1"; for i in $(seq $2); do printf "%${i}s" "$1" > "$1/$3$i"; done; }; `

// awaitTick waits until files are dated later than the last command. The clock that dates them lags.
const awaitTick = `now=$(date +%s%N); until touch tick; dated=$(date -r tick +%s%N); rm tick; [ $dated -gt $now ]; do :; done; `

const noHome = "unset HOME XDG_STATE_HOME; "

func TestDoubtfulDeletionIsRefused(t *testing.T) {
	forVariants(t, []string{
		"fill s 1 photo; fill d 3 tax",
		"fill s 1 photo; fill d 50 tax; touch s/.DS_Store d/.DS_Store; mkdir s/.Trash-1000 d/.Trash-1000",
		"fill s 1 photo; fill d 12 tax; touch s/README d/README",
		"fill s/data 200 photo; fill d/data 60 tax",
	}, func(b *box, trees string) {
		b.sh(fill + trees)
		for _, command := range []string{"$SYNC --delete", "$SYNC --delete -n", "$SYNC --delete-before", noHome + "$SYNC --delete"} {
			b.refuses(command + " s d").has("--force-delete")
		}
		b.exits(1, "ringsync diff s d").has("sync would refuse")
		b.sh("$SYNC --delete --force-delete s d")
		b.expectCopy("s", "d")
	})
}

func TestTerminalChangesNoRefusal(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(fill + "fill s 1 photo; fill d 3 tax")
	master, terminal := testenv.Terminal(b)
	_, err := master.WriteString("y\n")
	testenv.Check(b, err)
	cmd := b.command("$SYNC --delete s d")
	cmd.Stdin, cmd.Stderr = terminal, terminal
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = false, true, true
	if got := exitCode(t, cmd.Run()); got != 2 {
		t.Errorf("exit code %d, want 2", got)
	}
}

func TestLosingMostOfAKnownSourceIsRefused(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(fill + "fill s/docs 5; fill s/a/photos 100; $SYNC --delete s d; rm s/a/photos/*; fill s/a/new 200")
	b.refuses("$SYNC --delete s d").has("100 files of the 105")
	b.sh("$SYNC s d")
	b.refuses("$SYNC --delete s d").has("100 files")
	b.sh("$SYNC --delete --force-delete s d; rm s/a/new/1??; touch $(seq -f s/docs/more%g 9); $SYNC --delete s d")
	b.expectCopy("s", "d")
}

// deepLoss has more files near its top than a run samples, and most of its files below those.
const deepLoss = `mkdir -p s/a/b/c/d/e/f; for dir in s s/a s/a/b s/a/b/c s/a/b/c/d; do touch $(seq -f $dir/%g 120); done
	(cd s/a/b/c/d/e/f; seq 700 | xargs touch); $SYNC --delete s d; `

func TestLossThatNothingForetoldStopsOnlyTheDeletions(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(deepLoss + "rm -r s/a/b/c/d/e/f; mkdir s/new; cd s/new; for i in $(seq 300); do echo $i > $i; done")
	b.exits(1, "$SYNC --delete -n s d").has("nothing is deleted.*700 files of the 1,300").lacks("^delete")
	b.exits(1, "$SYNC --delete s d").has("nothing is deleted.*--force-delete")
	b.refuses("$SYNC --delete s d").has("700 files")
	b.sh("test -f d/new/300; ls d/a/b/c/d/e/f | wc -l").has("^700$")
}

func TestWatchKeepsMostOfItsDestination(t *testing.T) {
	forVariants(t, []string{"", "HOME="}, func(b *box, setting string) {
		b.sh(fill + "fill s/docs 5; fill s/photos 100")
		if setting != "" {
			b.env = append(b.env, "HOME=", "XDG_STATE_HOME=")
		}
		w := b.watch("--delete --rescan 0")
		b.sh(fill + "mv s/photos away; fill new 200 n; mv new s")
		w.until("test -f d/new/n200")
		for _, name := range []string{"one", "two"} { // the second round shows that the first has ended
			b.sh("touch s/" + name)
			w.until("test -f d/" + name)
		}
		w.stop()
		b.sh("ls d/photos | wc -l").has("^100$")
	})
}

func TestSwappedOperandsDeleteNothing(t *testing.T) {
	forVariants(t, []string{"echo new > work/new", "mv old work/sub/moved-in"}, func(b *box, change string) {
		b.sh(fill + "fill work/sub 30; fill old 2; $SYNC --delete work backup; " + awaitTick + change)
		b.refuses("$SYNC --delete backup work").has("swapped", "--force-delete")
		b.refuses("$SYNC --delete backup work")
		b.exits(1, "ringsync diff backup work").has("swapped")
		b.sh("$SYNC --delete --force-delete backup work")
		b.expectCopy("backup", "work")
	})
}

func TestWatchCountsAsTheLastRun(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo a > s/f")
	w := b.watch("--rescan 0")
	b.sh(awaitTick + "echo b > g; mv g s")
	w.until("test $(grep -c '^synced 1 files' log) = 2")
	w.stop()
	b.sh(awaitTick + "echo c > s/new")
	b.refuses("$SYNC --delete d s").has("swapped")
}

func TestOrdinaryDeletionsRaiseNoAlarm(t *testing.T) {
	const synced = "fill s/docs 3; fill s/photos 100; $SYNC --delete s d; "
	for name, history := range map[string]string{
		"litter":                     synced + awaitTick + "fill d/.Trash-1000/files 150; touch d/.DS_Store d/docs/Thumbs.db d/stray d/docs/notes.swp",
		"a large folder renamed":     synced + "mv s/photos s/pictures; echo edited >> s/pictures/1",
		"the only folder renamed":    "fill s/photos 100; $SYNC s d; mv s/photos s/pictures; echo edited >> s/pictures/1",
		"a deep folder renamed":      deepLoss + "mv s/a/b/c/d/e/f s/a/b/c/d/e/g",
		"rotated logs":               "mkdir s; for i in $(seq 60 -1 1); do seq $i > s/log.$i; done; touch -d @1600000000 s/*; $SYNC s d; rm s/log.60; for i in $(seq 59 -1 1); do mv s/log.$i s/log.$((i+1)); done; echo new > s/log.1",
		"a restore, and then litter": synced + "$SYNC --delete d s; " + awaitTick + "$SYNC --delete s d; touch d/stray",
		"a copy by cp":               "fill s/docs 60; cp -r s d; rm s/docs/1",
	} {
		t.Run(name, func(t *testing.T) {
			forVariants(t, []string{"", noHome}, func(b *box, home string) {
				b.sh(home + fill + history)
				b.sh(home + "$SYNC --delete s d").lacks("warning")
				b.expectCopy("s", "d")
			})
		})
	}
}

func TestDatedDumpsReplaceEachOther(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo a > s/monday.sql; $SYNC --delete s d; rm s/*; echo bb > s/tuesday.sql")
	b.sh("$SYNC --delete s d").lacks("warning")
	b.expectCopy("s", "d")
}

func TestCarryingDeletionsBackAndForth(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(fill + "fill home/sub 10; $SYNC --delete home disk; $SYNC --delete disk office")
	for _, step := range []string{
		"rm office/sub/1; echo a > office/new; $SYNC --delete office disk; $SYNC --delete disk home",
		"rm home/new; $SYNC --delete home disk; $SYNC --delete disk office; $SYNC --delete home disk",
		"rm disk/sub/2; touch home/.DS_Store; $SYNC --delete disk home; $SYNC --delete disk office", // work on the disk itself
	} {
		b.sh(awaitTick + step).lacks("warning")
		b.expectCopy("home", "office")
	}
}

func TestVerifyThatProvesNothingFails(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir empty copy s; echo a > s/f; cp -al s linked")
	b.refuses("$SYNC --verify empty new").has("nothing to copy and verify")
	b.exits(1, "ringsync verify empty copy").has("none was checked")
	b.exits(1, "ringsync verify --exclude f s copy").has("none was checked")
	b.exits(1, "ringsync verify s linked").has("hard links")
	b.exits(1, "$SYNC --verify s linked").has("no copy to verify")
}
