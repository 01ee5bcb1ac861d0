package cli

import (
	"os"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

func TestOtherProgramsLinesAreAnswered(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"a", "dir", "it's", "-x", "12:30"} {
		testenv.Check(t, os.Mkdir(dir, 0o755))
	}
	testenv.Check(t, os.WriteFile("file", nil, 0o644))
	testenv.Check(t, os.Symlink("a", "link"))
	for line, want := range map[string]string{
		"a new": "sync a new", "a dir": "sync a dir", "a file dir": "sync a file dir", "--verify a h:b": "sync --verify a h:b",
		"-n sync a b": "sync -n a b", "-avz a/ h:b": "sync -avz a/ h:b", "-av a dir": "sync -a -v --into dir a", "-a file new": "sync -a file new",
		"-a a/ file dir": "rsync -a a/ file dir", "-ai a b": "rsync -ai a b", "-a h:a b": "rsync -a h:a b",

		"cp a new": "sync a new", "cp -a a dir": "sync --into dir a", "cp -R a/ dir": "sync --into dir a/", "cp -r a/. dir": "sync a/. dir",
		"cp -rT a dir": "sync a dir", "cp -t dir a file": "sync --into dir a file", "cp file dir": "sync file dir", "cp link new": "sync link new",
		"cp -rnv a new": "sync --ignore-existing -v a new", "cp --reflink=auto --preserve=all a new": "sync a new",
		"cp --exclude *.o it's new": `sync --exclude '*.o' 'it'\''s' new`, "cp -- -x new": "sync -- -x new", "cp 12:30 new": "sync ./12:30 new",
		"cp -r a h:": "sync --into h: a", "cp -r a h:b": "sync --into h:b a   and otherwise: ringsync sync a h:b",
		"mv a new": "move a new", "mv -f a dir": "move --overwrite --into dir a", "mv -n file new": "move file new",
		"mv -f -n file new": "move file new", "mv -t new file": "move --into new file",
	} {
		said := printed(line)
		if _, got, _ := strings.Cut(said, "run: ringsync "); strings.TrimSpace(got) != want {
			t.Errorf("%s: want %q, and got: %s", line, want, said)
		}
	}
	for line, want := range map[string]string{
		"cp -l a new": "nothing like cp's -l", "cp -a link new": "follow the symlink", "mv link new": "follow the symlink",
		"cp a/. file dir": "ends in a dot", "cp --help": "sync SRC DST", "snyc a": "did you mean sync", "backup a dir": "unknown command", "a": "unknown command",
	} {
		if said := printed(line); !strings.Contains(said, want) {
			t.Errorf("%s: want %q, and got: %s", line, want, said)
		}
	}
}

func TestHabitsAreReadAndAskForNoHelp(t *testing.T) {
	for line, want := range map[string]helpLength{
		"sync -avzP a b": noHelp, "sync -aHAXS -rp a b": noHelp, "move --archive --partial --progress a b": noHelp,
		"sync -avh a b": noHelp, "sync -vh a b": noHelp, "sync -a -h a b": noHelp,
		"sync -ah": shortHelp, "sync --delete a b -h": shortHelp, "sync -a a b --help": shortHelp, "help sync --help-all": wholeHelp,
	} {
		if got, err := readLine(testApp(), strings.Fields(line)); err != nil || got.help != want {
			t.Errorf("%s: the help is %d, want %d: %v", line, got.help, want, err)
		}
	}
}

func TestLettersWithTwoMeaningsAreRefusedOnlyInDoubt(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"a", "b", "app"} {
		testenv.Check(t, os.Mkdir(dir, 0o755))
	}
	testenv.Check(t, os.WriteFile("file", nil, 0o644))
	for _, line := range []string{
		"-rlptgoD a b", "-rtv a b", "-l a b", "-R a b", "-Rp a b", "-zrt a b", "-rlt a h:b", "-rlt a /proc/b", "-t file b", "a b -t", "-rt --delete a b", "--into b -t a",
	} {
		if _, err := readLine(testApp(), strings.Fields("sync "+line)); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
	for line, want := range map[string]string{
		"sync -t b a": "sync b a   and for cp's: ringsync sync --into b a", "move -vt b a file": "move -v --into b a file", "sync --delete -rt h:b a": "--into h:b a",
		"sync -rt a new": "run: ringsync sync -r a new ", "sync -rlt b a": "--into b a", "sync a -t b": "--into b a", "sync -tapp a b": "--into app a b",
		"sync -aR a b": "sync -a a b   and for rsync's: ringsync rsync -aR a b", "sync -R file b": "rsync -R file b", "-aR a b": "run: ringsync rsync -aR a b",
	} {
		if _, err := readLine(testApp(), strings.Fields(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, and got: %v", line, want, err)
		}
	}
}
