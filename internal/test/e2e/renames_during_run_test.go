package e2e

import (
	"os"
	"sync"
	"testing"

	"ringsync/internal/test/faultfs"
)

func TestEntryRenamedAgainDuringTheRunKeepsItsOldCopy(t *testing.T) {
	for name, c := range map[string]struct{ before, trigger, from string }{
		"a directory, before it is entered": {"mv s/old s/known/moved", "moved", "known/moved"},
		"a directory, while it is read":     {"mv s/old s/moved", "precious", "moved"},
		"a directory in a new one":          {"mkdir s/new; mv s/old s/new/moved", "moved", "new/moved"},
		"a file":                            {"mv s/old/precious s/known/moved", "moved", "known/moved"},
		"a file with two names":             {"mkdir s/moved; mv s/old/precious s/moved; ln s/moved/precious s/moved/twin", "twin", "moved"},
	} {
		t.Run(name, func(t *testing.T) {
			b, fuse := newBox(t).asSelf(), faultfs.Mount(t)
			b.attach("s", fuse.Dir)
			b.sh("mkdir s/old s/known; echo only copy > s/old/precious; $SYNC s d; " + c.before)
			moveAgain := sync.OnceFunc(func() { must(os.Rename(fuse.Backing+"/"+c.from, fuse.Backing+"/again")) })
			fuse.Set(func(op faultfs.Op) faultfs.Fault {
				if op.Name == "lookup" && op.Entry == c.trigger {
					moveAgain()
				}
				return faultfs.Fault{}
			})
			_, out := b.attempt("$SYNC --delete s d")
			b.sh("test -e s/again")
			if code, _ := b.attempt("grep -r 'only copy' d"); code != 0 {
				t.Fatalf("no copy is left:\n%s", out.text)
			}
			b.sh("$SYNC --delete s d")
			b.expectCopy("s", "d")
		})
	}
}
