package e2e

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"ringsync/internal/test/testenv"
)

// image is a file's content, in pieces. A piece without data is a hole.
type image []imagePiece

type imagePiece struct {
	length int
	seed   byte // 0 for a hole
}

func drawPiece(t *rapid.T) imagePiece {
	return imagePiece{pick(t, "length", 1, 100, 4*kib, 70_001, 600*kib, mib), pick[byte](t, "seed", 1, 2, 3, 4, 0)}
}

func (old image) drawEdits(t *rapid.T) image {
	fresh := slices.Clone(old)
	for range rapid.IntRange(1, 3).Draw(t, "edits") {
		i := rapid.IntRange(0, len(fresh)-1).Draw(t, "piece")
		switch pick(t, "edit", "rewrite", "insert", "replace", "move") {
		case "rewrite":
			fresh[i].seed = drawPiece(t).seed
		case "insert":
			fresh = slices.Insert(fresh, i, drawPiece(t))
		case "replace":
			fresh[i] = drawPiece(t)
		case "move":
			fresh[0], fresh[i] = fresh[i], fresh[0]
		}
	}
	return fresh
}

func (content image) write(b *box, name string, leastSize, second int64) {
	file, err := os.Create(b.path(name))
	testenv.Check(b, err)
	var size int64
	for _, piece := range content {
		if piece.seed != 0 {
			data := make([]byte, piece.length)
			_, _ = rand.NewChaCha8([32]byte{piece.seed}).Read(data)
			_, err := file.WriteAt(data, size)
			testenv.Check(b, err)
		}
		size += int64(piece.length)
	}
	testenv.Check(b, file.Truncate(max(size, leastSize)))
	testenv.Check(b, file.Close())
	testenv.Check(b, os.Chtimes(b.path(name), time.Time{}, time.Unix(second, 0)))
}

// Where an interruption falls is left to the clock. The promises hold wherever that is.
func TestRandomEditsAndInterruptions(t *testing.T) {
	seeded(t, 12)
	b := newBox(t).asRoot()
	b.attach("xfs", testenv.NewDisk(b, "xfs").Dir)
	interrupted := 0
	rapid.Check(t, func(t *rapid.T) {
		dest := pick(t, "destination", "d", "xfs/d")
		b.sh("rm -rf s d xfs/d; mkdir s " + dest)
		old, leastSize := image(rapid.SliceOfN(rapid.Custom(drawPiece), 2, 6).Draw(t, "old")), pick[int64](t, "least size", 64*mib, 0)
		old.write(b, "old", leastSize, 1_500_000_000)
		old.write(b, dest+"/f", leastSize, 1_500_000_000)
		versions := []string{"old"}

		for _, version := range []string{"first", "second"} {
			old = old.drawEdits(t)
			second := 1_600_000_000 + int64(len(versions))
			old.write(b, version, leastSize, second)
			old.write(b, "s/f", leastSize, second)
			versions = append(versions, version)

			flags := pick(t, "flags", "", "--inplace", "--inplace --whole-file", "--whole-file", "--fsync")
			isUnfinished := func() bool { return b.exists(noteOf(dest+"/f")) || b.exists(partialOf(dest+"/f")) }
			run := b.start("$SYNC --bwlimit 4M s " + dest + " " + flags)
			if leastSize > 0 || strings.Contains(flags, "--inplace") {
				await(b.T, "the copy to begin", func() bool { return isUnfinished() || b.stat(dest+"/f").Mtim.Sec == second })
			}
			time.Sleep(time.Duration(pick(t, "milliseconds", 0, 20, 60)) * time.Millisecond)
			testenv.Check(b, syscall.Kill(-run.Process.Pid, pick(t, "signal", syscall.SIGKILL, syscall.SIGINT)))
			_ = run.Wait()
			run.awaitNoProcess()
			if isUnfinished() {
				interrupted++
			}
			if !b.exists(noteOf(dest+"/f")) && !slices.ContainsFunc(versions, func(v string) bool { return b.sameBytes(v, dest+"/f") }) {
				t.Fatalf("the file is no version of the source, and has no note:\n%s", &run.out)
			}
		}

		code, out := b.attempt("$SYNC s " + dest + " " + pick(t, "last flags", "", "-u", "--inplace", "--verify", "--no-resume", ifLocal("--direct")))
		if left := b.temporariesIn(dest); code != 0 || !b.sameBytes("s/f", dest+"/f") || len(left) > 0 {
			t.Fatalf("exit code %d, and the file differs or %q is left:\n%s", code, left, out.text)
		}
	})
	if interrupted == 0 && direction() == "" && !detectsRaces() { // the others make too few runs to be sure
		t.Error("no run was interrupted in the middle of a file")
	}
}
