package e2e

import (
	"fmt"
	"slices"
	"testing"
)

const (
	syncedAlbum = `mkdir -p s/album/deep; for f in album/a album/b album/deep/c single; do head -c 100K /dev/urandom > s/$f; done
		echo x > s/anchor; touch -d @1 s/anchor; cp -a s d; `
	syncMoves = "$SYNC --detect-renames "
)

func TestRenamesAreForeseenAndAreNoDeletions(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ edit, from, to, moved string }{
		"a directory":       {"mv s/album s/new", "album/deep/c", "new/deep/c", "3"},
		"a file":            {"mv s/single s/album/new", "single", "album/new", "1"},
		"over another file": {"mv s/single s/anchor", "single", "anchor", "1"},
		"with another mode": {"mv s/single s/new; chmod 600 s/new", "single", "new", "1"},
		"one level down":    {"mkdir s/top; mv s/album s/single s/anchor s/top", "album/a", "top/album/a", "5"},
		"out of a directory that is read-only": {
			"mv s/album/deep/c s/new; chmod 555 s/album/deep d/album/deep", "album/deep/c", "new", "1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := parallelBox(t)
			b.sh(syncedAlbum + c.edit)
			const command = syncMoves + "--delete --max-delete 0 s d "
			var foreseen []string
			b.untouched("d", func() { foreseen = sortedActions(b.sh(command + "-n")) })
			b.sameInode("d/"+c.from, "d/"+c.to, func() {
				out := b.sh(command+"-v").has("^move "+c.to+" <- "+c.from+"$", "^synced 0 files .* moved="+c.moved+" ").lacks("delete")
				if done := sortedActions(out); !slices.Equal(foreseen, done) {
					b.Fatalf("the dry run said %q, and the run did %q", foreseen, done)
				}
			})
			b.expectCopy("s", "d")
		})
	}
}

func TestRenameOverAFileBacksThatUp(t *testing.T) {
	b := parallelBox(t)
	b.sh(syncedAlbum + "cp s/album/a displaced; mv s/single s/album/a")
	b.sh(syncMoves + "--delete --backup-dir ../old s d").has("^synced 0 files .* moved=1 ")
	b.sh("cmp displaced old/album/a; find old -type f").count("^old", 1)
	b.expectCopy("s", "d")
}

func TestRenamesAreConfirmedByContent(t *testing.T) {
	b := parallelBox(t)
	b.sh(syncedAlbum + scribble + "mv s/single s/new; scribble s/new 12; touch -r d/single s/new")
	b.sh(syncMoves+"-v --delete s d").has("^copy new$", "^delete single$").lacks("move")
	b.expectCopy("s", "d")
}

func TestRenamesAmongManyFilesOfOneSizeAndTime(t *testing.T) {
	b := parallelBox(t)
	b.sh(`mkdir -p s/new d/old; : > s/anchor; for i in $(seq 100 399); do echo $i > d/old/$i; echo $((499 - i)) > s/new/$i; done
		echo 100 > s/new/again; echo 999 > s/new/other; touch -d @1600000000 s/new/* d/old/*; cp -p s/anchor d`)
	b.sh(syncMoves + "--delete --max-delete 0 s d").has("^synced 2 files .* moved=300 ")
	b.expectCopy("s", "d")
}

func TestRenameWithoutDeleteLeavesTheOldName(t *testing.T) {
	b := parallelBox(t)
	b.sh(syncedAlbum + "mv s/album s/new; chmod 600 s/new/a")
	b.untouched("d/album", func() { b.sh(syncMoves + "s d").has("^synced 0 files .* moved=3 ") })
	b.expectCopy("s/new", "d/new")
}

func TestRenameLeavesOtherNamesOfAnExtraAlone(t *testing.T) {
	b := parallelBox(t)
	b.sh(syncedAlbum + "cp -al d snap; mv s/album s/new; chmod 600 s/new/a")
	before := b.treeState("snap").copyable()
	b.sh(syncMoves + "--delete --max-delete 0 s d; test ! d/new/b -ef snap/album/b").has(" moved=3 ")
	b.expectEqual(b.treeState("snap").copyable(), before)
	b.expectCopy("s", "d")
}

func TestRenameKeepsHardLinksOfTheSource(t *testing.T) {
	b := parallelBox(t)
	b.sh("mkdir -p s/album; echo a > s/album/f; ln s/album/f s/album/g; : > s/anchor; cp -a s d; mv s/album s/new")
	b.sh(syncMoves + "--delete --max-delete 0 s d").has("^synced 0 files")
	b.expectCopy("s", "d")
}

func TestProtectedExtrasAreNotMoved(t *testing.T) {
	forVariants(t, costlyCases("--exclude /album", "--backup-dir album", "--exclude '/album/*'"), func(b *box, flags string) {
		b.sh(syncedAlbum + "mv s/album s/new")
		b.untouched("d/album", func() { b.sh(syncMoves + "--delete s d " + flags).has("^synced 3 files").lacks("moved=") })
		b.expectCopy("s/new", "d/new")
	})
}

func TestMovesDoNotExcuseAMissingName(t *testing.T) {
	b := parallelBox(t)
	b.sh(syncedAlbum + "mv s photos; mkdir backup; mv d backup/photos")
	b.refuses(syncMoves + "--delete photos backup").has("backup/photos")
}

func TestRenamesAreDetectedByDefaultOnlyFromAfar(t *testing.T) {
	b := parallelBox(t)
	b.sh(syncedAlbum + "mv s/album s/new")
	b.sh("$SYNC -n --delete --no-detect-renames s d").lacks("move")
	moves := 0
	if direction() != "" {
		moves = 3
	}
	b.sh("$SYNC --delete s d").between("moved", moves, moves)
}

func TestPipeCarriesNoRenamedFile(t *testing.T) {
	forVariants(t, pushAndPull(), func(b *box, operands string) {
		b.sh(syncedAlbum + "mv s/album s/new")
		b.sh(overPipe+"--delete "+operands).between(contentCount(operands), 0, 8*kib).between("reused", 300*kib, 300*kib)
		b.expectCopy("s", "d")
	})
}

func TestWatchFollowsARenamedDirectory(t *testing.T) {
	b := parallelBox(t)
	b.sh(syncedAlbum + "mkdir s/other")
	w := b.watch("--delete --rescan 0")
	for _, rename := range [][2]string{{"album", "new"}, {"new", "other/inside"}} {
		from, to := rename[0], rename[1]
		b.sameInode("d/"+from+"/deep/c", "d/"+to+"/deep/c", func() {
			b.sh("mv s/" + from + " s/" + to)
			w.until("test ! -e d/" + from + " && diff -r s d")
			w.awaitRounds()
		})
	}
	w.stop().lacks("^synced [1-9]")
}

func TestManifestNamesTheNewPlaceOfAFile(t *testing.T) {
	b := parallelBox(t)
	b.sh(syncedAlbum + scribble + "$SYNC --manifest m s d; mv d/album/a d/elsewhere; mv d/album/deep d/up; mv d/single d/up; scribble d/up/single 0")
	b.exits(1, "ringsync verify --manifest m d").has("^missing album/a.*found at elsewhere", "^missing album/deep/c.*found at up/c", "^missing single$")
}

func TestLookalikesDoNotWaiveGuards(t *testing.T) {
	b := parallelBox(t)
	b.sh(`mkdir s d; for i in $(seq 10 39); do echo old$i > d/o$i; echo new$i > s/n$i; done; touch -d @1 d/o* s/n*`)
	b.untouched("d", func() {
		b.exits(2, syncMoves+"--delete s d").has("--force-delete")
		b.exits(2, syncMoves+"--delete --force-delete --max-delete 2 s d").has("30")
	})
}

func TestRenamedDirectoryOutlastsTheFileThatTakesItsName(t *testing.T) {
	b := parallelBox(t)
	b.sh(syncedAlbum + "mv s/album s/z; echo x > s/album; chmod 0 s/z/a")
	b.exits(1, "$SYNC --delete s d")
	b.sh("chmod 644 s/z/a; cmp s/z/a d/album/a; $SYNC --delete s d")
	b.expectCopy("s", "d")
}

func TestAnotherUsersFileIsNotReused(t *testing.T) {
	b := parallelBox(t)
	b.sh(syncedAlbum + "mv s/single s/new; echo changed > s/album/a; chmod 600 s/new s/album/a; chmod 666 d/single d/album/a")
	b.asRoot().sh("chown 0 d/single d/album/a")
	b.sh(syncMoves + "--delete --inplace s d")
	b.expectCopy("s", "d")
}

const rotatedLogs = `mkdir s; for i in 1 2 3 4; do head -c 10${i}K /dev/urandom > s/log.$i; touch -d @$((1600000000 - i)) s/log.$i; done; cp -a s d
	for i in 3 2 1; do mv s/log.$i s/log.$((i + 1)); done; echo new > s/log.1; `

func TestPipeCarriesNoRotatedFile(t *testing.T) {
	forVariants(t, []string{"s far:d", "far:s d"}, func(b *box, operands string) {
		b.sh(rotatedLogs)
		command := overPipe + map[string]string{"s far:d": "--delete --max-delete 0 "}[operands] + operands
		b.untouched("d", func() { b.sh(command + " -n").has("^move log.4 <- log.3$") })
		b.sh(command).between(contentCount(operands), 0, 8*kib).between("moved", 3, 3)
		b.expectCopy("s", "d")
	})
}

func TestPipeCarriesOnlyWhatARotatedLogHasGained(t *testing.T) {
	forVariants(t, pushAndPull(), func(b *box, operands string) {
		b.sh("mkdir s; head -c 300K /dev/urandom | tee s/app.log > s/other; touch -d @1600000000 s/*; cp -a s d")
		for day, flags := range []string{"", "--delete ", "--inplace "} {
			b.sh(fmt.Sprintf(`cd s; head -c 10K /dev/urandom >> app.log; touch -d @$((1600000001 + 2 * %[1]d)) app.log
				test ! -e app.log.1 || mv app.log.1 app.log.2; mv app.log app.log.1; : > app.log`, day))
			b.sh(overPipe+flags+operands).between(contentCount(operands), 10*kib, 20*kib)
			b.expectCopy("s", "d")
			b.sh(fmt.Sprintf("head -c 30%[1]dK /dev/urandom > s/app.log; touch -d @$((1600000002 + 2 * %[1]d)) s/app.log; $SYNC s d", day))
		}
	})
}

func TestSearchForRenamesCostsLessThanItCouldSave(t *testing.T) {
	b := parallelBox(t)
	b.sh(`mkdir -p s d/archive/old; (cd d/archive; seq 400 | xargs touch); echo small > s/small; head -c 4M /dev/zero > s/large; cp -p s/* d/archive/old; touch -d @1 d`)
	b.sh(syncMoves + "-n --exclude large s d").has("^copy small$")
	b.sh(syncMoves + "-n --exclude small s d").has("^move large <- archive/old/large$")
	b.sh(syncMoves + "-n --exclude large --delete --force-delete s d").has("^move small <- archive/old/small$")
}
