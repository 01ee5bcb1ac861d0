package e2e

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/testenv"
)

const kib, mib = 1 << 10, 1 << 20

// overPipe is for tests that name their far operand themselves.
const overPipe = "ringsync sync -e pipe-rsh --remote-path 'exec ringsync' "

func pushAndPull() []string { return []string{"s far:d", "far:s d"} }

// costlyCases returns all for a plain run, and one for the race detector and for each direction through the protocol.
func costlyCases(cases ...string) []string {
	switch {
	case direction() == "pull":
		return cases[1:2]
	case direction() == "push", detectsRaces():
		return cases[:1]
	}
	return cases
}

func parallelBox(t *testing.T) *box {
	t.Parallel()
	return newBox(t)
}

// scribble defines a shell function that rewrites 4 KiB blocks of a file, given by their numbers.
const scribble = `scribble() { f=$1; shift; for n; do dd if=/dev/urandom of=$f bs=4K seek=$n count=1 conv=notrunc status=none; done; }; `

// partialOf and noteOf return the names that an interrupted run leaves beside a file.
func partialOf(path string) string {
	return filepath.Join(filepath.Dir(path), fsx.PartialName(filepath.Base(path)))
}

func noteOf(path string) string {
	return filepath.Join(filepath.Dir(path), fsx.TornName(filepath.Base(path)))
}

// between demands that a count in the summary lies in a range. One that is left out is 0.
func (o output) between(count string, least, most int) output {
	o.t.Helper()
	got := 0
	if strings.Contains(o.text, " "+count+"=") {
		got = int(o.number(" " + count + `=(\d+)`))
	}
	if got < least || got > most {
		o.t.Fatalf("%s is %d, want %d to %d, in:\n%s", count, got, least, most, o.text)
	}
	return o
}

func (b *box) stat(name string) (st unix.Stat_t) {
	b.Helper()
	testenv.Check(b, unix.Lstat(b.path(name), &st))
	return st
}

func (b *box) exists(name string) bool {
	_, err := os.Lstat(b.path(name))
	return err == nil
}

// sameInode demands that the file which was at one name is at another after do.
func (b *box) sameInode(before, after string, do func()) {
	b.Helper()
	held, err := os.Open(b.path(before)) // so that its number is not used again
	testenv.Check(b, err)
	defer held.Close()
	was := b.stat(before).Ino
	if do(); b.stat(after).Ino != was {
		b.Fatalf("%s is not the inode that %s was", after, before)
	}
}

// startOf returns nil until the file has that many bytes.
func (b *box) startOf(name string, length int) []byte {
	file, err := os.Open(b.path(name))
	if err != nil {
		return nil
	}
	defer file.Close()
	data := make([]byte, length)
	if _, err := io.ReadFull(file, data); err != nil {
		return nil
	}
	return data
}

func (b *box) awaitStart(src, written string, length int) {
	b.Helper()
	want := b.startOf(src, length)
	await(b.T, written+" to start like "+src, func() bool { return bytes.Equal(b.startOf(written, length), want) })
}

// interrupt signals both ends of a run once a file has some of its source's bytes.
func (b *box) interrupt(command string, signal syscall.Signal, src, written string, length int) output {
	b.Helper()
	run := b.start(command + " --bwlimit 1M")
	b.awaitStart(src, written, length)
	if signal == syscall.SIGKILL {
		run.kill()
		return run.exits(-1)
	}
	testenv.Check(b, run.Process.Signal(signal))
	return run.exits(128 + int(signal))
}

// sameBytes compares two files, and reads none of the holes that both have.
func (b *box) sameBytes(name, other string) bool {
	b.Helper()
	size := b.stat(name).Size
	if b.stat(other).Size != size {
		return false
	}
	var files [2]*os.File
	for i, path := range []string{name, other} {
		file, err := os.Open(b.path(path))
		testenv.Check(b, err)
		defer file.Close()
		files[i] = file
	}
	pieces := [2][]byte{make([]byte, 256*kib), make([]byte, 256*kib)}
	for offset := int64(0); ; offset += 256 * kib {
		next := size
		for _, file := range files {
			if data, err := unix.Seek(int(file.Fd()), offset, unix.SEEK_DATA); err != unix.ENXIO {
				testenv.Check(b, err)
				next = min(next, data)
			}
		}
		if offset = next; offset >= size {
			return true
		}
		length := min(size-offset, 256*kib)
		for i, file := range files {
			_, err := file.ReadAt(pieces[i][:length], offset)
			testenv.Check(b, err)
		}
		if !bytes.Equal(pieces[0][:length], pieces[1][:length]) {
			return false
		}
	}
}

// expectFinished demands a file's bytes, mode and time, and that nothing is left beside it.
func (b *box) expectFinished(src, dst string) {
	b.Helper()
	if from, to := b.stat(src), b.stat(dst); !b.sameBytes(src, dst) || from.Mode != to.Mode || from.Mtim != to.Mtim {
		b.Fatalf("%s is no copy of %s:\n%+v\n%+v", dst, src, to, from)
	}
	b.expectNoTemporaries(filepath.Dir(dst))
}

// withRoom mounts a tmpfs of some size.
func (b *box) withRoom(name, size string) {
	testenv.Mount(b, b.path(name), "-t", "tmpfs", "-o", "size="+size, "tmpfs")
	if err := os.Chown(b.path(name), nobody, nobody); !b.root {
		testenv.Check(b, err)
	}
}

// fewCPUSeconds is over ten times what these runs need, and a fraction of what quadratic ones would.
const fewCPUSeconds = "ulimit -t 10; "

// inMemory moves the box to a tmpfs, whatever the temporary directory is.
func (b *box) inMemory() *box {
	b.dir = testenv.NewDisk(b, "tmpfs").Dir
	return b
}
