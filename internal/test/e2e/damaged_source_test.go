package e2e

import "testing"

// rot defines a shell function that changes a file's content, and not its size or mtime.
const rot = `rot() { touch -r "$1" stamp; printf X | dd of="$1" conv=notrunc status=none; touch -r stamp "$1"; }; `

// recordedTree has a good copy in d, and its manifest in m.
const recordedTree = "mkdir s; echo good > s/f; echo fine > s/g; cp -p s/f good; $SYNC --verify --manifest m s d; "

// expectGoodCopyAndRecord demands that d/f is the good file, and that the manifest still says so.
func (b *box) expectGoodCopyAndRecord(manifest string) {
	b.Helper()
	b.sh("cmp good d/f; grep -F ./f " + manifest + " | ringsync verify --manifest - d")
}

func TestManifestShowsThatTheSourceIsDamaged(t *testing.T) {
	flags := []string{"--verify", "--fsync", "-c", "-cn", "-u", "--no-clobber", "--delete --verify", "-c --backup-dir ../old", "-c --files-from list", "-j1"}
	forVariants(t, flags, func(b *box, flags string) {
		b.sh(rot + recordedTree + "rot s/f; ls s > list")
		for range 2 {
			b.exits(1, "$SYNC --manifest m s d "+flags).has("s/f.*damaged|damaged.*s/f")
			b.expectGoodCopyAndRecord("m")
		}
	})
}

// Each of these gives the run a reason of its own to copy the file again.
func TestDamagedSourceIsNotCopiedForAnotherReason(t *testing.T) {
	forVariants(t, []string{
		"cp -al d snap; chmod 600 s/f",
		"ln s/f s/a",
		"ln s/f s/z",
		"ln -f s/f s/g",
		`sed -i 's/$/\r/; 1s/^/\xef\xbb\xbf\n/' m`,
	}, func(b *box, change string) {
		b.sh(rot + recordedTree + "rot s/f; " + change)
		b.exits(1, "$SYNC --verify --manifest m s d").has("damaged")
		b.expectGoodCopyAndRecord("m")
	})
}

func TestDamagedSourceAndAManifestInTheDestination(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(rot + recordedTree + "$SYNC --manifest d/sums s d; rot s/f")
	b.exits(1, "echo new > s/new; $SYNC --delete --verify --manifest d/sums s d").has("damaged")
	b.expectGoodCopyAndRecord("d/sums")
	b.sh("cmp s/new d/new")
}

func TestDamagedSourceDoesNotReachTheNextSnapshot(t *testing.T) {
	forVariants(t, []string{"--verify", "--fsync"}, func(b *box, flag string) {
		b.sh(rot + recordedTree + "rot s/f")
		b.exits(1, "$SYNC --link-dest ../d --manifest m s next "+flag).has("damaged")
		b.expectGoodCopyAndRecord("m")
		b.sh("test ! -e next/f || cmp good next/f")
	})
}

func TestWatchKeepsTheCopyOfADamagedSource(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(rot + recordedTree + "cp -p s/f rotten; rot rotten")
	w := b.watch("--verify --manifest m --rescan 0")
	b.sh("mv rotten s/f")
	w.until("test $(grep -c ^synced log) -ge 2")
	w.stop().has("damaged")
	b.expectGoodCopyAndRecord("m")
}

func TestManifestDoesNotBlockEditsOrRepairs(t *testing.T) {
	forVariants(t, []string{"rot d/f", "echo edit > s/f; touch -d @1600000000 s/f", "echo longer > s/f; touch -r d/f s/f", "rm d/f"}, func(b *box, change string) {
		b.sh(rot + recordedTree + change)
		b.sh("$SYNC --verify --manifest m s d; ringsync verify --strict --manifest m d")
		b.expectCopy("s", "d")
	})
}

func TestWithoutAManifestEachSuspectFileIsNamed(t *testing.T) {
	forVariants(t, []string{"--verify", "-c"}, func(b *box, flag string) {
		b.sh(rot + "mkdir s; echo good | tee s/first s/second s/edited; $SYNC s d; rot d/first; rot d/second; echo longer > s/edited")
		b.exits(1, "$SYNC s d "+flag).has("2 conflicts: d/first, d/second").lacks("edited")
		b.sh("$SYNC --overwrite s d "+flag).has("warning.*first", "warning.*second")
		b.expectCopy("s", "d")
	})
}

func TestTruncatedSourceWithItsOldTimeIsDamaged(t *testing.T) {
	forVariants(t, []string{"2", "0"}, func(b *box, size string) {
		b.sh(recordedTree + "cp m recorded; truncate -s " + size + " s/f; touch -r good s/f")
		b.exits(1, "$SYNC --verify --manifest m s d").has("s/f.*damaged")
		b.expectGoodCopyAndRecord("m")
		b.sh("cmp recorded m")
	})
}

func TestOneRecordedNameShowsDamageToAllHardLinks(t *testing.T) {
	forVariants(t, []string{"f", "g"}, func(b *box, recorded string) {
		b.sh("mkdir s; echo good > s/f; ln s/f s/g; cp s/f good; $SYNC --manifest all s d; grep -F ./" + recorded + " all > m")
		b.exits(1, rot+"rot s/f; $SYNC --verify --manifest m s d").has("s/f.*damaged", "s/g.*damaged", " failed=2$")
		b.sh("cmp good d/f; cmp good d/g")
	})
}

func TestDamagedSourceWithATouchedCopyDrawsAWarning(t *testing.T) {
	forVariants(t, []string{"", "--verify"}, func(b *box, flag string) {
		b.sh(rot + "mkdir s; echo good | tee s/f s/g; touch -d @1600000000 s/f; $SYNC --manifest m s d; rot s/f; touch d/f")
		b.exits(1, "$SYNC --manifest m s d "+flag).has("1 conflict: d/f")
		b.sh("$SYNC --overwrite --manifest m s d " + flag).has(`warning.*\b[sd]/f\b.*manifest`).lacks(`\b[sd]/g\b`)
	})
}

func TestSourceThatDiffersFromItsSnapshotIsNamed(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(rot + "mkdir s; echo good | tee s/rotten s/sound; $SYNC s d1; rot d1/rotten")
	b.sh("$SYNC --verify --link-dest ../d1 s d2").has("warning.*rotten").lacks("sound")
	b.sh("grep X d1/rotten; cmp s/rotten d2/rotten")
}
