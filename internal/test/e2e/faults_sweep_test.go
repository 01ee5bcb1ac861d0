//go:build sweep

package e2e

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ringsync/internal/front/cli"
	"ringsync/internal/test/faultfs"
)

// failNth strikes the nth request that the fault applies to, counting from 0.
func failNth(n int, fault faultfs.Fault, struck *string) func(faultfs.Op) faultfs.Fault {
	return func(op faultfs.Op) faultfs.Fault {
		if fault.Errno == 0 && op.Name != "write" && op.Name != "read" {
			return faultfs.Fault{}
		}
		if n--; n != -1 {
			return faultfs.Fault{}
		}
		*struck = fmt.Sprint(op)
		return fault
	}
}

func TestEveryOperationFailsInTurn(t *testing.T) {
	for name, c := range map[string]struct {
		inSource bool
		fault    faultfs.Fault
		flags    string
	}{
		"source EIO":      {true, faultfs.Fault{Errno: syscall.EIO}, "--delete"},
		"source short":    {true, faultfs.Fault{Short: true}, "--delete --verify"},
		"dest EIO":        {false, faultfs.Fault{Errno: syscall.EIO}, "--delete --verify"},
		"dest ENOSPC":     {false, faultfs.Fault{Errno: syscall.ENOSPC}, "--delete"},
		"dest short":      {false, faultfs.Fault{Short: true}, "--delete --verify"},
		"dest corruption": {false, faultfs.Fault{Corrupt: true}, "--delete --verify --overwrite"}, // or a misread copy is a conflict
	} {
		t.Run(name, func(t *testing.T) {
			// On FUSE, auto is rw.
			inEngines(t, without(testedEngines(), []string{"auto"}), func(b *box) { sweep(b.asSelf(), c.inSource, c.fault, strings.Fields(c.flags)) })
		})
	}
}

func movesBytes(op faultfs.Op) bool {
	return slices.Contains([]string{"read", "write", "copy_file_range"}, op.Name)
}

// sweep fails the first request of a run, then the second, until a run meets no fault.
func sweep(b *box, inSource bool, fault faultfs.Fault, flags []string) {
	fuse := faultfs.Mount(b)
	b.sh(`mkdir -p new/sub old; cd new; head -c 10000 /dev/urandom > changed; echo a > sub/fresh; ln sub/fresh hard; ln -s x link
		echo same > same; cp -p same ../old; echo old > ../old/changed; echo x > ../old/extra; touch -d @1 ../old/changed ../old/extra`)
	src, realSrc, dstStem, realDstStem := b.path("new"), b.path("new"), fuse.Dir+"/d", fuse.Backing+"/d"
	if inSource {
		src, realSrc, dstStem, realDstStem = fuse.Dir+"/s", fuse.Backing+"/s", b.path("d"), b.path("d")
		b.sh("cp -a new " + realSrc)
	}
	old, fresh := b.treeState("old"), b.treeState(realSrc)

	step := 1
	if detectsRaces() { // to which one worker has little to show
		step = 5
	} else if fault.Errno == syscall.ENOSPC && b.engine == "uring" { // which takes much the same paths as EIO
		step = 3
	}
	for n := 0; ; n += step {
		// Each round has a new destination, since putting old files back into the last would be a conflict.
		dst, realDst := fmt.Sprint(dstStem, n), fmt.Sprint(realDstStem, n)
		if code, out := b.syncHere(b.path("old"), dst); code != 0 {
			b.Fatal(out)
		}
		struck := ""
		strike := failNth(n, fault, &struck)
		fuse.Set(func(op faultfs.Op) faultfs.Fault {
			if b.engine != "uring" && !movesBytes(op) { // the other requests are the same in every engine
				return faultfs.Fault{}
			}
			return strike(op)
		})
		code, out := b.syncHere(append([]string{"-j1", "--depth=4", "--chunk=4K", src, dst}, flags...)...)
		fuse.Set(nil)
		b.checkAftermath(fmt.Sprintf("request %d %s, exit code %d:\n%s", n, struck, code, out), func() {
			got := b.treeState(realDst)
			b.expectOldOrNew(got, old, fresh)
			b.expectEqual(b.treeState(realSrc), fresh)
			switch {
			case code == 0:
				b.expectEqual(got.withoutTemporaries().copyable(), fresh.copyable())
			case fault.Errno == 0 || !strings.Contains(out, "ringsync: "):
				b.Fatal("this fault should have been overcome, or else explained")
			case code == 2:
				b.expectEqual(got.contents(), old.contents())
			}
			if code, out := b.syncHere("--delete", src, dst); code != 0 {
				b.Fatalf("the next run failed too:\n%s", out)
			}
			b.expectCopy(realSrc, realDst)
		})
		if struck == "" {
			if n < 4 {
				b.Fatalf("only %d requests reached the filesystem", n)
			}
			return
		}
	}
}

func (s treeState) withoutTemporaries() treeState {
	kept := treeState{}
	for path, e := range s {
		if !isTemporary(path) {
			kept[path] = e
		}
	}
	return kept
}

func (b *box) checkAftermath(context string, check func()) {
	defer func() {
		if b.Failed() {
			b.Log(context)
		}
	}()
	check()
}

func TestLocalMoveLosesNothingWhicheverRequestFails(t *testing.T) {
	b := newBox(t).asSelf()
	fuse := faultfs.Mount(b)
	b.sh("mkdir -p original/sub; echo first > original/a; echo second > original/sub/b")
	step := map[bool]int{false: 1, true: 5}[detectsRaces()]
	for _, fault := range []faultfs.Fault{{Errno: syscall.EIO}, {Corrupt: true}} {
		for n, struck := 0, "?"; struck != ""; n += step {
			name := fmt.Sprint(n, fault.Corrupt)
			b.sh("rm -rf s; cp -a original s")
			struck = ""
			fuse.Set(failNth(n, fault, &struck))
			var out bytes.Buffer
			code := cli.Main([]string{"ringsync", "move", "-j1", b.path("s"), fuse.Dir + "/" + name}, nil, &out, &out)
			fuse.Set(nil)
			for _, file := range []string{"/a", "/sub/b"} {
				stays, copied := b.exists("s"+file), fuse.Backing+"/"+name+file
				if stays && code == 0 || !stays && (!b.exists(copied) || !b.sameBytes("original"+file, copied)) {
					t.Fatalf("request %d %s, exit code %d: %s is lost, or stays in silence:\n%s", n, struck, code, file, &out)
				}
			}
		}
	}
}
