package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

// library is older than any manifest that a test makes of it.
const library = "mkdir -p s/sub; echo good > s/f; echo fine > s/sub/g; touch -d 2020-01-01 s/f s/sub/g; cp -p s/f good; "

func checker(b *box, hash string) string {
	program := strings.Replace(hash, "blake3", "b3", 1) + "sum"
	if _, err := exec.LookPath(program); err != nil {
		testenv.Skip(b.T, "needs "+program)
	}
	return program
}

func TestEachHashAgreesWithItsOwnTool(t *testing.T) {
	forVariants(t, []string{"xxh128", "sha256", "sha512", "sha1", "md5", "blake3"}, func(b *box, hash string) {
		tool := checker(b, hash)
		b.sh(library + `seq 60000 > s/long; truncate -s 1M s/holes; : > s/empty; echo > 's/ a\b) = *'; ln -s f s/link`)
		if hash != "xxh128" { // xxh128sum cannot read escaped lines
			b.sh(`echo > "s/$(printf 'new\nline')"`)
		}
		b.sh("$SYNC --verify --hash " + hash + " --manifest m s d; ringsync hash --hash " + hash + " s | cmp - m").lacks("warning")
		b.sh("cd d; "+tool+" -c ../m").count("/(f|sub/g|long|holes|empty): OK", 5)
		b.sh("ringsync verify --strict --manifest m d; $SYNC -c --hash " + hash + " --manifest m s d").has("synced 0 files").lacks("warning")
		b.sh("cd d; find . -type f -exec " + tool + " {} + | ringsync verify --strict --hash " + hash + " --manifest - .")
		b.exits(1, "echo bad > d/f; mv d/long d/moved; ringsync verify --manifest m d").has("differs f", "missing long: found at moved").lacks("MD5")
	})
}

func TestDamagedSourceIsFoundWhicheverHashTheManifestHad(t *testing.T) {
	forVariants(t, []string{"sha256 sha256", "xxh128 md5", "blake3 sha256", "sha256 blake3", "sha1 xxh128"}, func(b *box, pair string) {
		before, after, _ := strings.Cut(pair, " ")
		again := "$SYNC --hash " + after + " --manifest m s d"
		b.sh(rot + library + "$SYNC --hash " + before + " --manifest m s d; cp m first; rot s/f")
		b.exits(1, again).count("damaged", 1).has("s/f")
		b.sh("cmp good d/f; cmp first m; cp -p good s/f; " + again).lacks("damaged")
	})
}

func TestDamagedCopyIsNotBlamedOnTheSourceWhenTheHashChanges(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(rot + library + "$SYNC --manifest m s d; rot d/f")
	b.sh("$SYNC --hash sha1 --manifest m s d; cmp good d/f").lacks("source (may be|looks) damaged")
	b.sh("(cd s; md5sum f sub/g) > m; $SYNC --hash xxh128 --manifest m s d").lacks("damaged")
}

func TestSecondCardWithAnotherHashKeepsTheFirstCardsLines(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(rot + library + "$SYNC --hash blake3 --manifest m s d; rot d/f; mkdir card; echo new > card/n")
	b.sh("$SYNC --no-clobber --hash sha256 --manifest m card d").lacks("loses|damaged")
	b.exits(1, "cd d; sha256sum -c ../m").has("n: OK", "sub/g: OK", "f: FAILED")
	b.sh("cp good d/f; ringsync verify --manifest m d").has("verified 3 files")
}

func TestManifestNamedForAnotherHashDrawsAWarning(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(library + "$SYNC --manifest m.md5 s d").has("m.md5 gets xxh128")
	b.sh("ringsync verify --manifest m.md5 d").has("named for md5.*xxh128")
	b.sh("ringsync hash s --hash blake3 -o m.sha256").has("gets blake3")
	b.sh("ringsync verify --manifest m.sha256 d").has("named for sha256.*blake3")
	b.sh("mv m.sha256 m.b3; ringsync verify --manifest m.b3 d").lacks("warning")
}

func TestHashCommandAndTheManifestsOfCoreutils(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(library + `cd s; { printf '\357\273\277'; sha256sum -b f; md5sum --tag sub/g; } | sed 's/$/\r/' > ../mixed; md5sum f sub/g > ../plain`)
	b.sh("ringsync verify --strict --manifest mixed s").has("verified 2 files")
	b.sh("ringsync verify --manifest plain s").has("verified 2 files").lacks("warning")
	b.exits(2, "ringsync verify --hash sha256 --manifest plain s").has("line 1: .*not sha256")
	b.sh("ringsync hash s --hash md5 -o plain; ringsync verify --manifest plain s").lacks("warning")
	b.exits(2, "ringsync hash --hash crc s").has("the hashes are")
	b.exits(2, "ringsync sync --hash md5 s d").has("needs --manifest")
}

func TestHashCommandPrintsOnlySortedLines(t *testing.T) {
	t.Parallel()
	b := newBox(t).onDisk()
	b.sh(library + "touch s/sub.x s/sub0 s/Z s/skip; mkfifo s/fifo; ringsync hash --direct --exclude skip s > s/m").has("hashed 5 files 10 bytes")
	b.sh(`test "$(cut -c35- s/m | xargs)" = "./Z ./f ./sub.x ./sub/g ./sub0"`)
	b.sh("ringsync hash -q s/sub/g").count("\n", 1).has(`  \./g`)
	b.exits(2, "ringsync hash --json s").has("needs -o")
	b.sh("ringsync hash --json s/sub -o m").has(`"command":"hash","files":1,"bytes":5,"failed":0,"hash":"xxh128"`)
	b.exits(1, "ringsync hash s > /dev/full").has("no space")
}

func TestHashCommandKeepsTheRecordOfARottedFile(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(rot+library+"ringsync hash s -o s/m; ringsync hash s -o s/m; cp s/m first; rot s/f").count("hashed 2 files", 2)
	for _, hash := range []string{"xxh128", "sha256"} {
		b.exits(1, "ringsync hash s -o s/m --hash "+hash).count("looks damaged", 1).has("s/f", "not written")
	}
	b.sh("cmp first s/m; touch s/f; ringsync hash s -o s/m --hash sha256; ringsync verify --strict --manifest s/m s")
	b.exits(2, "ringsync hash s -o s/m").has("say with --hash")
}

func TestHashCommandLosesNothing(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(library + "ringsync hash s -o m; cp m first; echo '# notes' > notes; ln -s m link; mkdir unmounted; : > empty")
	for _, other := range []string{"good", "notes", "link", "unmounted"} {
		b.exits(2, "ringsync hash s -o "+other).has("not a manifest")
	}
	b.exits(2, "ringsync hash empty -o empty").has("the file to be hashed")
	b.exits(1, "ringsync hash unmounted -o m").has("none of its files")
	b.sh("ringsync hash s/f -o m").has("keeps 1 line")
	b.exits(1, "echo new > s/new; chmod 0 s/f; ringsync hash s -o m").has("s/f: permission denied")
	b.sh("cmp first m; rm -f s/f; ringsync hash s -o m").has("loses 1 line")
}

func TestSyncKeepsTheManifestOfAnotherTree(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p s/sub; echo 1 > s/sub/f; echo 2 > other; md5sum other > m.md5; touch -d 2020-01-01 m.md5; $SYNC s d")
	b.refuses("$SYNC --manifest m.md5 s new").has("none of its files")
	b.refuses("$SYNC --hash md5 --manifest m.md5 s d").has("none of its files")

	b.sh("$SYNC -q --manifest m s d; $SYNC -q --manifest m s second").lacks(".")
	b.sh("mv s/sub/f s/sub/g; $SYNC -q --manifest m s d").lacks(".")
	b.sh("rm -r s/sub d/sub; echo 3 > s/h; $SYNC --manifest m s d; grep -q h m") // as in a spool, whose files all come and go
}

func TestSpoolKeepsItsManifestAfterARunThatSavedNone(t *testing.T) {
	for name, sources := range map[string]string{"one": "s", "several": "s t"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			night := func(file, flags string) string {
				return "find s d -type f -delete; echo 1 > s/" + file + "; $SYNC " + flags + " " + sources + " d"
			}
			b.sh("mkdir s t d; " + night("mon", "--manifest m") + "; sleep 0.05; touch m; sleep 0.05; " + night("tue", "")) // a flush comes before the manifest
			b.sh(night("wed", "--manifest m") + "; grep -q wed m")
		})
	}
}
