package e2e

import (
	"strings"
	"sync"
	"syscall"
	"testing"

	"ringsync/internal/test/faultfs"
	"ringsync/internal/test/testenv"
)

func TestLostLinkKeepsWhatWaitedForAFlush(t *testing.T) {
	b := newBox(t).asRoot()
	b.attach("disk", testenv.NewDisk(t, "ext4").Dir)
	b.sh(`printf '#!/bin/sh\nshift; dd bs=64K iflag=count_bytes count=3M status=none | sh -c "$*"\n' > short-rsh; chmod +x short-rsh`)
	for _, command := range []string{"sync", "snapshot", "move"} {
		b.sh("rm -rf s disk/d; mkdir -p s/a; head -c 8000K /dev/urandom | split -b 100K - s/a/f")
		b.exits(1, "ringsync "+command+" -e ./short-rsh --remote-path 'exec ringsync' --timeout 3 --retries 0 s far:$PWD/disk/d")
		b.sh(`for f in $(find disk/d -name 'f??'); do cmp $f s/a/${f##*/} && echo whole; done`).has(`\A(whole\n)+\z`)
	}
}

func TestMountsInTheDestinationAreFlushed(t *testing.T) {
	for _, files := range []string{"3", "300"} {
		b := newBox(t).asRoot()
		inner := testenv.NewDisk(t, "xfs")
		b.attach("inner", inner.Dir)
		b.sh("mkdir -p s/m/new d/m; for i in $(seq " + files + "); do echo $i | tee s/m/$i > s/m/new/$i; done")
		b.sh("mount --bind inner d/m; ringsync sync s d; umount d/m")
		inner.Crash(false)
		b.sh("diff -r s/m inner/")
	}
}

// There, syncfs reaches no disk.
func TestFilesOnFUSEAreFlushedOneByOne(t *testing.T) {
	b := newBox(t).asRoot()
	fuse := faultfs.Mount(t)
	b.attach("m", fuse.Dir)
	var mu sync.Mutex
	var calls strings.Builder
	fuse.Set(func(op faultfs.Op) faultfs.Fault {
		mu.Lock()
		defer mu.Unlock()
		if op.Name == "fsync" || op.Name == "fsyncdir" || op.Name == "rename" {
			calls.WriteString(op.Name + " ")
		}
		return faultfs.Fault{}
	})
	callsOf := func(script string) output {
		b.sh(script)
		mu.Lock()
		defer mu.Unlock()
		defer calls.Reset()
		return printed(t, calls.String())
	}
	callsOf("mkdir s; echo 1 > s/f; ringsync sync --no-fsync s m/d").lacks("fsync")
	callsOf("echo 22 > s/f; ringsync sync s m/d").has(`fsync rename fsyncdir `)
	callsOf("ringsync sync s m/d").lacks("fsync ")
	callsOf("ringsync sync --fsync s m/d").has("fsync ")

	fuse.Set(faultfs.Always("fsync", faultfs.Fault{Errno: syscall.EIO}))
	b.exits(1, "echo 333 > s/f; ringsync sync s m/d").has(`m/d/f: input/output error`)
	b.sh("cat m/d/f; ls -A m/d").has(`\A22\nf\n\z`)
}

func TestFileStaysUntilTheDirectoryThatReplacesItIsFlushed(t *testing.T) {
	testenv.NeedTools(t, "strace")
	b := newBox(t).asRoot()
	b.attach("disk", testenv.NewDisk(t, "ext4").Dir)
	b.sh("mkdir s; head -c 2M /dev/urandom > s/x; ringsync sync s disk/d; mv s/x x; mkdir s/x; mv x s/x/")
	b.sh("strace -f -qq -y -e trace=fsync,renameat2,unlinkat -o calls ringsync sync s disk/d")
	b.sh("cat calls").has(`(?s)fsync\(\d+<[^>]*/x>.*"x", RENAME_EXCHANGE`).lacks(`unlinkat\(.*"x"`)
	b.expectCopy("s", "disk/d")
}

func TestFlushesFitInFewDescriptors(t *testing.T) {
	b := newBox(t).asRoot()
	b.attach("disk", testenv.NewDisk(t, "ext4").Dir)
	const fill = "for d in $(seq 60); do mkdir -p s/$d/sub; for f in 1 2 3; do echo $limit | tee s/$d/$f > s/$d/sub/$f; done; done; "
	for _, limit := range []string{"40", "64", "200"} {
		b.sh("rm -rf disk/d disk/old; limit=" + limit + "; " + fill + "ulimit -n $limit; ringsync sync s disk/d")
		b.sh("limit=x" + limit + "; " + fill + "ulimit -n ${limit#x}; ringsync sync --backup-dir ../old s disk/d")
		b.expectCopy("s", "disk/d")
	}
}
