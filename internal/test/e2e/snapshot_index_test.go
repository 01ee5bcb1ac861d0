package e2e

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ringsync/internal/content/digest"
	"ringsync/internal/content/index"
	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/drive"
	"ringsync/internal/test/testenv"
)

func forEachSnapshotRoute(t *testing.T, test func(b *box, command string)) {
	for name, command := range map[string]string{"here": "ringsync snapshot s d ", "push": snapFar + "s far:d ", "pull": snapFar + "far:s d "} {
		t.Run(name, func(t *testing.T) { test(parallelBox(t), command) })
	}
}

// expectIndexed checks that a snapshot's index lists just what its tree holds, and returns it.
func (b *box) expectIndexed(tree string) *index.Reader {
	b.Helper()
	id, _, _ := strings.Cut(filepath.Base(tree), ".")
	stored, err := os.ReadFile(filepath.Dir(tree) + "/.ringsync-snapshots/" + id + ".index")
	testenv.Check(b, err)
	r, err := index.Open(bytes.NewReader(stored), id)
	testenv.Check(b, err)
	unlisted := map[string]bool{}
	testenv.Check(b, filepath.WalkDir(tree, func(path string, _ fs.DirEntry, err error) error { unlisted[path] = true; return err }))
	for e, err := range r.Below(".") {
		testenv.Check(b, err)
		path, want := tree+"/"+e.Path, index.Entry{}
		switch e.Type {
		case meta.File:
			content, _ := os.ReadFile(path)
			stream := digest.NewStream(digest.Comparison)
			_, _ = stream.Write(content)
			sum := stream.Sum()
			want.Size = int64(len(content))
			copy(want.Sum[:], sum[:])
		case meta.Symlink:
			target, _ := os.Readlink(path)
			want.Sum = index.SumOfLink(target)
		}
		if !unlisted[path] || e.Size != want.Size || e.Sum != want.Sum {
			b.Fatalf("the index is wrong about %+v", *e)
		}
		delete(unlisted, path)
	}
	if delete(unlisted, tree); len(unlisted) > 0 {
		b.Fatalf("the index lacks %v", unlisted)
	}
	return r
}

func (b *box) expectTotals(tree string, want index.Totals) {
	b.Helper()
	if got := b.expectIndexed(tree).Totals; got != want {
		b.Fatalf("the totals are %+v, want %+v", got, want)
	}
}

func TestSnapshotSeesEditsAndRenames(t *testing.T) {
	forEachSnapshotRoute(t, func(b *box, command string) {
		b.sh(`mkdir -p s/in/deep; cd s; for f in edited moved x y in/1 in/deep/2; do printf %-10s $f > $f; done
			ln in/1 in/twin; ln -s edited link; mkfifo pipe; truncate -s 1000000 holes; touch -d 2020-01-01 edited x y; cd ..; ` + command)
		b.expectTotals(b.snapshotsIn("d", 1)[0], index.Totals{Files: 8, Bytes: 1000070, AddedFiles: 7, AddedBytes: 1000060})
		b.sh(`cd s; printf %-10s EDITED > edited; touch -d 2020-01-01 edited; mv in out; mv moved out/; mv x z; mv y x; mv z y`)
		b.sh(command + "-n").has("^would sync 1 files.* linked=7")
		b.sh(command).has("^synced 1 files.* linked=7").lacks("warning")
		b.sh("setfattr -n user.a -v b s/x; " + command).has("^synced 1 files")
		made := b.snapshotsIn("d", 3)
		b.expectTotals(made[1], index.Totals{Files: 8, Bytes: 1000070, AddedFiles: 1, AddedBytes: 10})
		b.expectCopy("s", made[2])
		b.sh("test " + made[0] + "/in/deep/2 -ef d/latest/out/deep/2; getfattr -n user.a d/latest/x; cat " + made[0] + "/edited").has("^edited")
	})
}

func TestSnapshotReadsNoUntouchedFile(t *testing.T) {
	b := parallelBox(t)
	b.sh("mkdir -p s/in; head -c 3000000 /dev/urandom > s/in/f; ringsync snapshot s d; mv s/in s/out")
	// Only a run that read the copy could notice this.
	b.sh("printf rot | dd of=d/latest/in/f conv=notrunc; touch -r s/out/f d/latest/in/f")
	b.sh("ringsync snapshot s d").has("^synced 0 files")
	b.sh("ringsync snapshot -c s d; cmp s/out/f d/latest/out/f").has("^synced 1 files", "warning")
}

func TestSnapshotKeepsLastGoodCopies(t *testing.T) {
	forEachSnapshotRoute(t, func(b *box, command string) {
		b.sh(smallSource + "mkdir -p s/shut/sub; echo c > s/shut/sub/c; echo x > s/shut/x.o; ln -s sub s/shut/l; chmod 550 s/shut/sub; " + command)
		first := b.snapshotsIn("d", 1)[0]
		b.sh("echo new > s/new; chmod 0 s/new s/ro/b s/shut")
		for night := 2; night <= 3; night++ {
			b.exits(1, command+"--exclude '*.o'").has("s/new: permission denied").count("is stale: .* of "+filepath.Base(first), 2)
			made := b.snapshotsIn("d", night)[night-1]
			b.expectTotals(made, index.Totals{Files: 3, Bytes: 6, Stale: 2})
			b.expectCopy(first+"/ro", made+"/ro")
			b.expectCopy(first+"/shut/sub", made+"/shut/sub")
		}
		b.sh("chmod 755 s/new s/shut; chmod 400 s/ro/b; " + command).has("^synced 1 files")
		b.expectTotals(b.snapshotsIn("d", 4)[3], index.Totals{Files: 5, Bytes: 12, AddedFiles: 1, AddedBytes: 4})
	})
}

func TestSnapshotDoesWithoutAnIndex(t *testing.T) {
	forVariants(t, []string{"rm $i", ": > $i", "printf rot | dd of=$i bs=1 seek=100 conv=notrunc"}, func(b *box, harm string) {
		b.sh(smallSource + "touch -d 2020-01-01 s/a; ringsync snapshot s d; i=$(echo d/.ringsync-snapshots/*.index); " + harm)
		b.sh("echo A > s/a; touch -d 2020-01-01 s/a; ringsync snapshot s d").count(`\.index: .*compared by content`, 1).has("^synced 1 files.* linked=1")
		made := b.snapshotsIn("d", 2)[1]
		b.expectCopy("s", made)
		b.expectIndexed(made)
		b.sh("ringsync snapshot s d").lacks("warning")
	})
}

func TestSnapshotSettlesWhatItContinues(t *testing.T) {
	b := parallelBox(t)
	b.sh(smallSource)
	run := b.startSlowSnapshot("d")
	testenv.Check(t, run.Process.Signal(syscall.SIGTERM))
	run.exits(143)
	partial := fsx.PartialName("slow")
	b.sh("u=$(echo d/*.unfinished); echo half > $u/" + partial + "; echo old | tee s/kept > $u/kept; chmod 0 s/slow s/kept")
	b.exits(1, "ringsync snapshot s d")
	made := b.snapshotsIn("d", 1)[0]
	b.expectTotals(made, index.Totals{Files: 3, Bytes: 8, AddedFiles: 3, AddedBytes: 8, Stale: 1, Unproven: 1})
	b.sh("ls -A " + made).has(`\Aa\nkept\nro\n\z`)
}

func TestSnapshotTakesAListedDirectoryWhole(t *testing.T) {
	forEachSnapshotRoute(t, func(b *box, command string) {
		b.sh("mkdir -p s/all/sub s/some; touch s/all/sub/f s/some/yes s/some/no s/some.x s/other")
		b.sh(`printf 'some\nall\nsome.x\nsome/yes\n' | ` + command + "--files-from -").lacks("warning")
		b.sh("cd d/latest; find . -type f | sort").has(`\A./all/sub/f\n./some.x\n./some/yes\n\z`)
	})
}

func TestSnapshotSaysWhenItHasNothingToLinkTo(t *testing.T) {
	b := parallelBox(t)
	b.sh(smallSource + "ringsync snapshot s d; mv d/2* d/mine; ringsync snapshot s d").has("is gone, and there is no other snapshot")
}

// Whatever a cut leaves under a finished name has its whole index, and the next run needs no warning.
func TestDriveCutDuringASnapshot(t *testing.T) {
	const command, mostCuts = "ringsync snapshot s disk/d", 12
	for name, c := range map[string]struct {
		edit string
		exit int
	}{"clean": {"mv s/ro s/renamed", 0}, "stale": {"chmod 0 s/a", 1}} {
		t.Run(name, func(t *testing.T) {
			b := parallelBox(t)
			disk := b.withDrive("ext4")
			b.sh(smallSource + command + "; echo new > s/new; " + c.edit)
			disk.Settle()
			var moments []drive.Moment
			run, stop := b.startIntercepted(command, testenv.NameCalls, func(*running) {
				if err := disk.CommitJournal(); err != nil {
					b.Error(err)
				}
				moments = append(moments, disk.Now())
			})
			run.exits(c.exit)
			done := disk.Now()
			stop()
			b.sh("chmod 644 s/a")
			for _, moment := range append(evenlyFrom(slices.Compact(moments), mostCuts), done) {
				disk.CutAt(moment)
				left, _ := filepath.Glob(b.path("disk/d") + "/2*")
				left = slices.DeleteFunc(left, func(tree string) bool { return strings.HasSuffix(tree, ".unfinished") })
				if len(left) == 0 || moment == done && len(left) != 2 {
					b.Fatalf("the cut has left %v", left)
				}
				for _, tree := range left {
					b.expectIndexed(tree)
				}
				b.sh(command).lacks("warning")
				next := b.snapshotsIn("disk/d", len(left)+1)[len(left)]
				b.expectCopy("s", next)
				b.expectIndexed(next)
			}
		})
	}
}
