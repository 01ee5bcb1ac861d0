package e2e

import "testing"

const (
	twoCards = `mkdir -p one/DCIM two/DCIM empty; echo 1 > one/DCIM/a; echo 1 > "one/$(printf 'new\nline')"; echo 2 > two/DCIM/b; `
	offload  = "$SYNC --no-clobber --verify --manifest "
)

func TestSecondCardAddsToTheManifest(t *testing.T) {
	forVariants(t, []string{"m", "d/sums"}, func(b *box, manifest string) {
		b.sh(twoCards + offload + manifest + " one d")
		for range 2 {
			b.sh(offload + manifest + " two d")
			b.sh("ringsync verify --manifest " + manifest + " d").has("^verified 3 files")
		}
	})
}

func TestPartOfACardKeepsTheRestOfTheManifest(t *testing.T) {
	forVariants(t, []string{"--exclude DCIM one d", "--files-from list one d", "one/DCIM/a d"}, func(b *box, args string) {
		b.sh(twoCards + "echo DCIM/a > list; " + offload + "m one d; " + offload + "m " + args)
		b.sh("ringsync verify --strict --manifest m d")
	})
}

func TestUnmountedCardLeavesTheManifest(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(twoCards + offload + "m one d")
	b.refuses(offload + "m empty d").has("is empty")
	b.sh("ringsync verify --strict --manifest m d").has("^verified 2 files")
}

func TestEmptySourceDrawsAWarning(t *testing.T) {
	forVariants(t, []string{"s d", "-n s d", "--manifest m s d"}, func(b *box, args string) {
		b.sh("mkdir s d; echo 1 > d/f; $SYNC " + args).has("warning.*empty")
	})
}

func TestKeptManifestLinesAreTheOldOnes(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(rot + twoCards + offload + "m one d; rot d/DCIM/a; rm d/new*; " + offload + "m two d")
	b.exits(1, "ringsync verify --manifest m d").has("^differs DCIM/a").lacks("missing")
}
