//go:build sweep

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"ringsync/internal/test/faultfs"
)

// reuseCase has a script that makes the source "s" and the destination "old". Each has the file f, or will get it.
type reuseCase struct{ name, script, flags, nextFlags string }

func reuseCases() []reuseCase {
	const start = scribble + "mkdir s old; head -c 40000 /dev/urandom > s/f; "
	const dates = "; touch -d @1500000000 old/f; touch -d @1600000000 s/f s old"
	return []reuseCase{
		{"in place", start + "cp s/f old; scribble old/f 1 5 12; fallocate -p -o 8K -l 8K s/f" + dates, "--inplace", "-u"},
		{"changed blocks", start + "cp s/f old; scribble old/f 1 5" + dates, "", ""},
		{"resumed", start + "echo old > old/f; truncate -s 64M s/f" + dates + "; head -c 20000 s/f > " + partialOf("old/f"), "", "-u"},
		{"renamed", start + "echo old > old/f" + dates + "; mkdir old/dir; cp -p s/f old/dir/g", "--detect-renames", "--detect-renames"},
	}
}

func TestEveryOperationOfReuseFailsInTurn(t *testing.T) {
	faults := map[string]faultfs.Fault{"EIO": {Errno: syscall.EIO}, "ENOSPC": {Errno: syscall.ENOSPC}, "short": {Short: true}}
	for _, c := range reuseCases() {
		if c.name == "changed blocks" && direction() == "" { // between local paths it is an ordinary copy
			continue
		}
		for _, name := range costlyCases("EIO", "ENOSPC", "short") {
			t.Run(c.name+"/"+name, func(t *testing.T) { c.sweep(newBox(t).asSelf(), faults[name]) })
		}
	}
}

// syncWithFlags needs a process of its own only to reach a far end.
func (b *box) syncWithFlags(flags, src, dst string) (int, string) {
	if direction() == "" {
		return b.syncHere(append(strings.Fields(flags), src, dst)...)
	}
	code, out := b.attempt("$SYNC " + flags + " " + src + " " + dst)
	return code, out.text
}

func (c reuseCase) sweep(b *box, fault faultfs.Fault) {
	fuse := faultfs.Mount(b)
	b.sh(c.script)
	step := 1
	switch {
	case detectsRaces() || direction() != "":
		step = 23
	case fault.Errno == syscall.ENOSPC: // which takes much the same paths as EIO
		step = 5
	}
	for n := 0; ; n += step {
		dst, realDst := fmt.Sprint(fuse.Dir, "/", n), fmt.Sprint(fuse.Backing, "/", n)
		b.sh("cp -a old " + realDst)
		struck := ""
		fuse.Set(failNth(n, fault, &struck))
		code, out := b.syncWithFlags("-j1 --delete "+c.flags, b.path("s"), dst)
		fuse.Set(nil)
		b.checkAftermath(fmt.Sprintf("request %d %s, exit code %d:\n%s", n, struck, code, out), func() {
			file := realDst + "/f"
			switch isNew := b.sameBytes("s/f", file); {
			case code == 0 && !isNew:
				b.Fatal("it claims success, and the file differs")
			case code != 0 && (fault.Errno == 0 || !strings.Contains(out, "ringsync: ")):
				b.Fatal("this fault should have been overcome, or else explained")
			case !isNew && !b.sameBytes("old/f", file) && !b.exists(noteOf(file)):
				b.Fatal("the file is neither old nor new, and has no note")
			case !isNew && b.exists("old/dir/g") && !b.exists(realDst+"/dir/g"):
				b.Fatal("the content has neither its old name nor its new one")
			}
			if code, out := b.syncWithFlags("--delete "+c.nextFlags, b.path("s"), dst); code != 0 {
				b.Fatalf("the next run failed too:\n%s", out)
			}
			b.expectFinished("s/f", file)
		})
		if struck == "" {
			if n == 0 {
				b.Fatal("no request reached the filesystem")
			}
			return
		}
	}
}
