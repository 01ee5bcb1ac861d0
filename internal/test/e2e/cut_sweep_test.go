//go:build sweep

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestPipeCutAtEveryFrame(t *testing.T) {
	forVariants(t, []string{"up s far:d", "down s far:d", "up far:s d", "down far:s d"}, func(b *box, variant string) {
		way, operands, _ := strings.Cut(variant, " ")
		b.sh(`mkdir -p s/sub s/new old/sub old/gone; for f in a sub/b new/c; do head -c 7000 /dev/urandom > s/$f; done
			ln s/a s/new/hard; ln -s a s/link; echo same > s/same; cp -p s/same old; echo old | tee old/a old/sub/b old/sub/extra old/gone/f; touch -d @1 old/a old/sub/b`)
		old, fresh := b.treeState("old"), b.treeState("s")
		sync := "$SYNC --delete --remote-path 'exec ringsync' " + operands
		for pieces := 0; ; pieces++ {
			b.sh("rm -rf d cut; cp -a old d")
			run := b.start(fmt.Sprintf("%s --retries 0 --bwlimit 64K -e 'cut-rsh %s %d'", sync, way, pieces)) // a rate at which a frame has 4 KiB
			code := exitCode(b.T, run.Wait())
			run.awaitNoProcess()
			out := printed(b.T, run.out.String())
			b.checkAftermath(fmt.Sprintf("cut after %d pieces, exit code %d:\n%s", pieces, code, out.text), func() {
				switch {
				case way == "down" && pieces == 0:
					if b.expectCopy("old", "d"); code != 2 {
						b.Fatal("want exit code 2 before the greeting")
					}
				case code == 0:
					b.expectCopy("s", "d")
				case code == 1:
					out.has("^ringsync: far: ")
				default:
					b.Fatal("want exit code 1")
				}
				b.expectInterrupted("d", old, fresh)
				b.sh(sync + " -e pipe-rsh")
				b.expectCopy("s", "d")
			})
			if _, err := os.Stat(b.path("cut")); err != nil {
				carriesContent := (way == "up") == strings.HasSuffix(operands, "far:d")
				if code != 0 || pieces < 3 || carriesContent && pieces < 7 {
					b.Fatalf("exit code %d after only %d pieces, with no cut:\n%s", code, pieces, out.text)
				}
				return
			}
		}
	})
}
