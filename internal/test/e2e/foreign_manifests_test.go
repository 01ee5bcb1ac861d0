package e2e

import "testing"

// accents spells one name in Unicode's two forms.
const accents = `nfc=$(printf 'Caf\303\251'); nfd=$(printf 'Cafe\314\201'); `

func TestManifestsOfOtherSystems(t *testing.T) {
	b := parallelBox(t)
	b.sh(accents + `mkdir -p "d/$nfc"; for name in "$nfc/$nfd" a%b a%25b; do echo "$name" > "d/$name"; done
		line() { printf "%s$2\r" "$(sha512sum < "d/$1" | cut -c1-128)"; }
		{ line "$nfc/$nfd" " *$nfd\\\\$nfc"; line a%b '\ta%%25b'; line a%25b '   a%%2525b'; } > manifest-sha512.txt`)
	b.sh("ringsync verify --strict --manifest manifest-sha512.txt d").has("verified 3 files", "1 of the paths in another Unicode form")
	b.exits(1, "echo bad | tee d/Caf*/* d/a%b; ringsync verify --manifest manifest-sha512.txt d").has("differing=2")
}

func TestManifestLineDoesNotTakeTheFileOfAnother(t *testing.T) {
	b := parallelBox(t)
	b.exits(1, accents+`mkdir -p d/a; touch "d/$nfc" "d/$nfd" 'd/a\b' d/a/b; (cd d; md5sum Caf* a?b a/b) > m
		rm "d/$nfd" 'd/a\b'; ringsync verify --manifest m d`).has("verified 2 files", "missing=2")
}

func TestUnicodeTwinsAreNamed(t *testing.T) {
	b := parallelBox(t)
	b.sh(accents + `mkdir s d; echo a > "s/$nfd"; cp -p "s/$nfd" "d/$nfc"; touch -r s d`)
	b.exits(1, "ringsync verify s d").has("^missing .*another Unicode form")
	b.exits(1, "ringsync diff s d").has("Unicode form")
	b.sh("ls d | $SYNC --files-from - s other || true").has("another Unicode form")
	b.sh("$SYNC s d").has("warning: .*Unicode form")
	b.sh("$SYNC s d").lacks("warning")
}

func TestAlsoGivesEachDestinationTheManifest(t *testing.T) {
	b := parallelBox(t)
	b.sh(library + "mkdir -p a/proof; $SYNC --delete --manifest a/proof/m s a --also b; cmp a/proof/m b/proof/m")
	b.sh("$SYNC --delete --manifest a/proof/m s a --also b; ringsync verify --strict --manifest b/proof/m b").lacks("warning")
}
