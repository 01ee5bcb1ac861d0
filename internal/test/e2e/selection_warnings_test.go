package e2e

import (
	"regexp"
	"testing"
)

const selectionTree = `mkdir -p s/build s/lib/s/gen s/keep; touch s/build/x.o s/lib/a.c s/lib/s/gen/y s/keep.log 's/!odd' 's/end '; `

func TestDotSlashAnchorsARule(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(`mkdir -p s/sub d/keep; touch s/sub/keep d/sub; echo '- .//./keep/' > rules
		$SYNC --delete --exclude ./keep s d; test -d d/keep; test -f d/sub/keep
		$SYNC --delete --include-from rules s d; test -d d/keep
		ringsync verify --strict --exclude ./keep s d`).lacks("warning")
	b.sh("ringsync rsync -a --delete --exclude ./keep s/ d; test ! -e d/keep")
}

func TestMisspeltExcludesAreRefused(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(selectionTree + `printf '*.log\n!keep.log\n' > negated; echo 'build ' > spaced`)
	for flags, advice := range map[string]string{
		`--exclude "$PWD/s/build/"`:  "write '/build/'",
		`--exclude "$PWD/s/absent"`:  "write '/absent'",
		`--exclude '~/s/build'`:      "write '/build'",
		`--exclude s/build`:          "write '/build'",
		`--exclude /s/build`:         "write '/build'",
		`--exclude ../build`:         "'..' is never",
		`--exclude lib//a.c`:         "write 'lib/a.c'",
		`--exclude ./`:               "write '/*'",
		`--exclude '*.o '`:           "write '*.o'",
		`--exclude '*.o  # objects'`: "write '*.o'",
		`--exclude '"*.o" '`:         "write '*.o'",
		`--exclude '*.{o,c}'`:        "write '*.o' and '*.c'",
		`--exclude '*.o,*.c'`:        "write '*.o' and '*.c'",
		`--exclude 'lib\a.c'`:        "write 'lib/a.c'",
		`--exclude-from negated`:     "write '+ keep.log', before",
		`--exclude-from spaced`:      "write 'build'",
	} {
		b.exits(2, "HOME=$PWD $SYNC -q s d "+flags).has(regexp.QuoteMeta(advice))
	}
	b.sh("test ! -e d")
}

func TestPipeRuleInAFileMeansWhatWasMeant(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(throughAPipe + `mkdir -p s d/uploads; touch s/f d/f d/uploads/only; echo 'uploads ' > rules
		ringsync sync --delete --exclude-from rules s here:$PWD/d; test -e d/uploads/only`).lacks("warning")
}

func TestRulesMatchEitherUnicodeForm(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	const one, two = "\u00e4", "a\u0308"
	b.sh("mkdir -p s/" + one + "/" + two + " s/" + two + "/" + one + " d/only" + two)
	b.sh("$SYNC --delete --force-delete --exclude /"+one+"/"+one+" --exclude 'on*"+one+"' s d; find d -type d").count("^d/", 3).has("only")
	b.sh("$SYNC --exclude " + two + " s e; rmdir e")
}

func TestUselessSelectionsDrawAWarning(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(selectionTree + `printf '*.o\n*.c\n' > text`)
	for flags, advice := range map[string]string{
		`--include '*.c ' --exclude '*.o'`:        "write '*.c'",
		`-0 --exclude-from text`:                  "leave out -0",
		`--include '*.c'`:                         "--exclude '*'",
		`--exclude '*.log' --include keep.log`:    "put it before the excludes",
		`--include /lib/s/gen/y --exclude '/lib'`: "starting with '/lib/'",
	} {
		b.sh("HOME=$PWD ringsync scan s "+flags).count("warning: ", 1).has(regexp.QuoteMeta(advice))
	}
	b.sh(`$SYNC -q -r s d; ringsync verify -q -0 --exclude-from text s d`).lacks(".")
	b.exits(1, `find "$PWD/s/lib" | ringsync scan --files-from - s`).count("warning: .*write 'lib'", 1)
	b.exits(1, `echo 'lib ' | ringsync scan --files-from - s`).count("warning: .*write 'lib'", 1)
	b.exits(1, `find s/lib | ringsync scan --files-from - s`).count("warning: .*write 'lib'", 1)
}

func TestWorkingSelectionsDrawNoWarning(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(selectionTree + `
		ringsync scan s --exclude /build --exclude /proc --exclude nothing --exclude '[!a]*.o' --exclude '\*' --exclude 'a\[1]' --exclude 'a\*'
		ringsync scan s --exclude s/gen --exclude '!odd' --exclude 'end ' --exclude 'Track #1' --exclude ''
		ringsync scan s --include '*/' --include '*.c' --exclude '*'
		ringsync scan s --include /lib/ --include '/lib/*.c' --exclude '*'
		ringsync scan s --include '/lib/***' --exclude '*'
		ringsync scan s --exclude '*.o' --include '*'
		ringsync scan s --include a --exclude '!' --exclude b
		ringsync scan s/lib --exclude /s/gen
		ringsync scan s --exclude "$PWD/s/*" --exclude s/absent --exclude 'absent[ ]' --exclude '[{]a,b}'
		printf '%s\n' '~/.cache' '*.swp  # vim' '.Trash ' '*.{tmp,bak}' '!.gitkeep' '/home/*/.gvfs' | ringsync scan s --exclude-from -
		printf 'a\nb\0' | ringsync scan s -0 --exclude-from -
		printf '/lib\n' | ringsync scan s -r --files-from -`).lacks("warning")
}
