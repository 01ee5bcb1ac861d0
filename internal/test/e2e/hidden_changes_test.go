package e2e

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
)

const twins = "mkdir -p s/a/e s/b/e; echo one >s/a/e/f; echo two >s/b/e/f; touch -d 2020-01-01 s/*/e/f; "

func TestChangesThatKeepSizeAndTimeAreCopied(t *testing.T) {
	const (
		run  = "ringsync sync -q $S $D; "
		swap = "mv s/a s/t; mv s/b s/a; mv s/t s/b; "
		edit = "hide s/a/e/f x; "
		lose = `rm -r "$XDG_STATE_HOME"/ringsync; `
	)
	for name, script := range map[string]string{
		"an edit":                    edit,
		"swapped files":              "mv s/a/e/f s/t; mv s/b/e/f s/a/e; mv s/t s/b/e/f; ",
		"swapped directories":        swap,
		"and then new names in them": swap + "touch s/a/new s/b/new; ",
		"without a record":           swap + lose,
		"after a run of a part":      edit + "echo b >list; ringsync sync -q --files-from list $S $D; ",
		"after other rules":          edit + swap + "ringsync sync -q --exclude f $S $D; ",
		"after a size limit":         edit + "ringsync sync -q --max-size 1 $S $D; ",
		"after --ignore-existing":    edit + "ringsync sync -q --ignore-existing $S $D; ",
		"after a dry run":            edit + "ringsync sync -q -n $S $D; ",
		"after rsync's meaning":      edit + "ringsync rsync -a s/ d; ",
		"after another source":       edit + "mkdir t; touch t/x; ringsync sync -q t d 2>/dev/null; rm d/x; ",
		"after a failure":            edit + "chmod 0 s/a/e/f; ringsync sync -q $S $D 2>/dev/null || :; chmod 644 s/a/e/f; ",
		"an older tree at its path":  "mv s t; mv older s; ",
	} {
		t.Run(name, func(t *testing.T) {
			hereAndFar(t, func(b *box) {
				b.sh(conflictTools + twins + "cp -a s older; hide older/a/e/f x; " + run + "tick; " + script + run + "diff -r s d").lacks(`.`)
			})
		})
	}
}

func TestASnapshotHasAnEditThatKeptSizeAndTime(t *testing.T) {
	newBox(t).sh(conflictTools + twins + "ringsync snapshot -q s d; hide s/a/e/f x; ringsync snapshot -q s d; diff -r s d/latest").lacks(`.`)
}

func TestAnOrdinaryRunReadsNoContent(t *testing.T) {
	b := newBox(t)
	b.sh(conflictTools + twins + "ringsync sync s d; tick; ln s/a/e/f spare; ringsync sync s d; touch s/new s/a/new; chmod g+w s/b; cp -al d d.1")
	events, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	testenv.Check(t, err)
	defer unix.Close(events)
	for _, name := range []string{"s/a/e/f", "s/b/e/f", "d/a/e/f", "d/b/e/f"} {
		_, err := unix.InotifyAddWatch(events, b.path(name), unix.IN_OPEN)
		testenv.Check(t, err)
	}
	b.sh("ringsync sync s d; ringsync sync s d")
	if n, _ := unix.Read(events, make([]byte, 4096)); n > 0 {
		t.Error("a file was opened")
	}
}

func TestXattrsThatChangeOnEitherSideAreSeen(t *testing.T) {
	b := newBox(t).onDisk()
	b.sh(conflictTools + oneFile + "ringsync sync s d; tick; ringsync sync s d")
	testenv.Check(t, unix.Setxattr(b.path("s/f"), "user.a", []byte("1"), 0))
	testenv.Check(t, unix.Setxattr(b.path("d/g"), "user.b", []byte("1"), 0))
	b.sh("ringsync sync -v s d; ringsync verify --strict s d").has("^repair f$", "^repair g$")
}

func TestAWriteThroughAMappingIsCopied(t *testing.T) {
	testenv.NeedRoot(t)
	b := newBox(t).onDisk()
	b.sh("mkdir s; head -c 100 /dev/zero >s/db")
	file, err := os.OpenFile(b.path("s/db"), os.O_RDWR, 0)
	testenv.Check(t, err)
	mapped, err := unix.Mmap(int(file.Fd()), 0, 100, unix.PROT_WRITE, unix.MAP_SHARED)
	testenv.Check(t, err)
	testenv.Check(t, file.Close())
	defer func() { testenv.Check(t, unix.Munmap(mapped)) }()
	for _, content := range []string{"first", "later", "again"} {
		copy(mapped, content)
		b.sh("ringsync sync --no-fsync s d; cmp s/db d/db") // a flush of the whole disk would hide the fault
	}
}

func TestAnUnchangedFileHasNoXattrsListed(t *testing.T) {
	testenv.NeedTools(t, "strace")
	newBox(t).sh(conflictTools+oneFile+"ringsync sync s d; tick; ringsync sync s d; chmod g+w s/g; strace -f -e 'trace=!read' -o calls ringsync sync s d; cat calls").
		has(`["/]g", `).count(`["/]f", `, 2) // a stat of each side
}

func TestExFATGetsAnEditThatItsTimesCannotShow(t *testing.T) {
	b := newBox(t).asRoot()
	b.attach("x", testenv.NewDisk(t, "exfat").Dir)
	b.sh(conflictTools + "mkdir s; for i in 1 2 3 4; do tick; echo $i >s/f; ringsync sync -q s x/d; cmp s/f x/d/f; done")
}
