package e2e

import (
	"bytes"
	"cmp"
	"os"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/faultfs"
	"ringsync/internal/test/testenv"
)

// overwriteHalfway starts one pwrite over the whole of a file, and returns when
// half of it is done. The file has its new times by then. The write waits for a
// page of its buffer, which is mapped from FUSE, until resume is called.
func (b *box) overwriteHalfway(name string, content []byte) (resume func()) {
	fuse := faultfs.Mount(b)
	testenv.Check(b, os.WriteFile(fuse.Backing+"/buffer", content, 0o644))
	mapped, err := os.Open(fuse.Dir + "/buffer")
	testenv.Check(b, err)
	buffer, err := unix.Mmap(int(mapped.Fd()), 0, len(content), unix.PROT_READ, unix.MAP_PRIVATE)
	testenv.Check(b, err)
	testenv.Check(b, mapped.Close())
	testenv.Check(b, unix.Madvise(buffer, unix.MADV_RANDOM))
	file, err := os.OpenFile(b.path(name), os.O_WRONLY, 0)
	testenv.Check(b, err)

	stalled, released, written := make(chan struct{}), make(chan struct{}), make(chan error)
	stall := sync.OnceFunc(func() { close(stalled); <-released })
	fuse.Set(func(op faultfs.Op) faultfs.Fault {
		if op.Name == "read" && op.Offset >= int64(len(content)/2) {
			stall()
		}
		return faultfs.Fault{}
	})
	go func() {
		_, err := file.WriteAt(buffer, 0)
		written <- err
	}()
	<-stalled
	resume = sync.OnceFunc(func() {
		close(released)
		testenv.Check(b, <-written)
		testenv.Check(b, file.Close())
		testenv.Check(b, unix.Munmap(buffer))
	})
	b.Cleanup(resume)
	return resume
}

// whenOpened returns a function that waits until a file has been opened.
func (b *box) whenOpened(name string) (wait func()) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	testenv.Check(b, err)
	events := os.NewFile(uintptr(fd), "inotify")
	_, err = unix.InotifyAddWatch(fd, b.path(name), unix.IN_OPEN)
	testenv.Check(b, err)
	return func() {
		defer events.Close()
		testenv.Check(b, events.SetReadDeadline(time.Now().Add(testenv.Patience)))
		_, err := events.Read(make([]byte, 4096))
		testenv.Check(b, err)
	}
}

func TestWriteUnderWayWhenTheCopyStarts(t *testing.T) {
	for _, kind := range []string{"ext4", "tmpfs", "btrfs"} {
		t.Run(kind, func(t *testing.T) {
			disk := testenv.NewDisk(t, kind)
			t.Run("plain", func(t *testing.T) {
				inEngines(t, testedEngines(), func(b *box) { copyDuringOneWrite(b, disk, "") })
			})
			forVariantsInTurn(t, []string{"--verify", "-c", "--manifest m"}, func(b *box, flags string) { copyDuringOneWrite(b, disk, flags) })
		})
	}
}

func copyDuringOneWrite(b *box, disk *testenv.Disk, flags string) {
	b.attach("s", disk.Dir)
	b.sh("mkdir d; rm -f s/f; head -c 1000000 /dev/zero > s/f")
	resume := b.overwriteHalfway("s/f", bytes.Repeat([]byte("n"), 1_000_000))
	awaitOpening := b.whenOpened("s/f")
	run := b.start("$SYNC s d " + flags)
	awaitOpening()
	time.Sleep(50 * time.Millisecond) // for a run that does not wait to read both halves
	resume()

	if code := exitCode(b.T, run.Wait()); code == 0 {
		b.sh("cmp s/f d/f")
	} else {
		b.sh("test ! -e d/f")
		output{b.T, run.out.String()}.has("s/f")
	}
	b.sh("$SYNC s d; cmp s/f d/f")
}

// keepAppending adds lines to a file until stop is called.
func (b *box) keepAppending(name string) (stop func()) {
	file, err := os.OpenFile(b.path(name), os.O_WRONLY|os.O_APPEND, 0)
	testenv.Check(b, err)
	stopped := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		defer file.Close()
		for {
			select {
			case <-stopped:
				return
			case <-time.After(5 * time.Millisecond):
				_, err := file.WriteString("one more line\n")
				must(err)
			}
		}
	})
	stop = sync.OnceFunc(func() { close(stopped); writer.Wait() })
	b.Cleanup(stop)
	return stop
}

// slowLog takes 0.3 seconds to copy with slowly.
const (
	slowLog     = "mkdir s; head -c 600000 /dev/urandom > s/log"
	isLogPrefix = "size=$(stat -c %s d/log); test $size -ge 600000; cmp -n $size s/log d/log"
)

// slowly is slower through the protocol, where the sender reads 0.3 seconds ahead.
var slowly = " --bwlimit " + cmp.Or(ifLocal("2M"), "1M") + " --reflink=never "

func TestGrowingFileIsCopiedAtALengthItHad(t *testing.T) {
	inEveryEngine(t, func(b *box) {
		b.sh(slowLog)
		stop := b.keepAppending("s/log")
		b.sh("$SYNC s d" + slowly).has("^synced 1 files .* grown=1")
		b.sh(isLogPrefix)
		stop()
		b.sh("$SYNC s d").lacks("grown")
		b.expectCopy("s", "d")
	})
}

func TestGrowingFileWithOtherFlags(t *testing.T) {
	forVariants(t, []string{"--verify", "--fsync", ifLocal("--direct"), "-c", "--delete"}, func(b *box, flag string) {
		b.onDisk().sh(slowLog + "; ln s/log s/hard; mkdir d; echo old > d/log; touch -d @1 d/log")
		stop := b.keepAppending("s/log")
		b.sh("$SYNC --json --manifest m s d"+slowly+flag).has(`"grown":1\b`, `"failed":0\b`)
		b.sh(isLogPrefix + "; test d/log -ef d/hard; ringsync verify --strict --manifest m d")
		stop()
		b.sh("$SYNC s d")
		b.expectCopy("s", "d")
	})
}

func TestWatchCopiesAGrowingFile(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(slowLog)
	stop := b.keepAppending("s/log")
	w := b.watch("--rescan 0" + slowly)
	w.log().has("grown=1").lacks("failed")
	b.sh(isLogPrefix)
	stop()
	w.converges()
	w.stop()
}

func TestFileThatGrewAndWasRewrittenIsNotTakenForGrown(t *testing.T) {
	withFUSE(t, "s", func(b *box, fuse *faultfs.FS) {
		const size = 100_000
		b.sh("head -c 100000 /dev/zero > s/f")
		// Its start has been read by now, and its end has not.
		rewrite := sync.OnceFunc(func() { must(os.WriteFile(fuse.Backing+"/f", bytes.Repeat([]byte("n"), size+100), 0o644)) })
		fuse.Set(func(op faultfs.Op) faultfs.Fault {
			if op.Name == "read" && op.Offset >= size/2 {
				rewrite()
			}
			return faultfs.Fault{}
		})
		b.sh("$SYNC " + ifLocal("--chunk 4K --depth 1") + " s d; cmp s/f d/f").lacks("grown")
	})
}

func TestWatchKeepsAGrowingFileInEveryManifest(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; head -c 600000 /dev/urandom > s/journal")
	stop := b.keepAppending("s/journal")
	w := b.watch("--manifest m --rescan 0" + slowly)
	w.log().has("grown=1")
	for _, name := range []string{"one", "two"} {
		b.sh("echo a > s/" + name)
		await(t, "the manifest to list "+name, func() bool {
			listed, err := os.ReadFile(b.path("m"))
			testenv.Check(t, err)
			output{t, string(listed)}.count(`  \./journal$`, 1)
			return bytes.Contains(listed, []byte("./"+name))
		})
	}
	stop()
	w.converges()
	w.stop()
	b.sh("ringsync verify --strict --manifest m d")
}
