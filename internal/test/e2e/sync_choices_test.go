package e2e

import "testing"

func TestChmodAndChownLastAndSpareReferences(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.sh("mkdir -p s/sub; echo 1 | tee s/acl s/sub/run; chmod 4755 s/sub/run; ln -s acl s/link; setfacl -m u:5:rw s/acl; $SYNC s old")
	const sync = "$SYNC -v --chmod D2750,Fgo= --chmod Fg+X --chown nobody:7 "
	b.sh(sync+"--link-dest ../old s d; stat -c '%n %a %u:%g' d d/acl d/link d/sub/run; ringsync verify --strict s old").
		has("^d 2750 65534:7", "^d/acl 600 65534:7", "^d/link 777 65534:7", "^d/sub/run 710 65534:7")
	b.sh(sync+"s d").count("\n", 1)
	b.sh(sync + "--link-dest ../d s new; test d/acl -ef new/acl")
	b.sh(sync + "s old").has("^repair acl").lacks("^copy")
	b.sh("$SYNC -n --chmod 644 s d").has("closes directories")
}

func TestChoicesAreRefusedBeforeAnyChange(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; : > s/f; ln -s s/log dangling; ln -s s into")
	refusals := map[string]string{
		"--chown root": "only root may", "--chown :0": "only root may", "--chown no-such-user": "has no user", "--chown 4294967295": "has no user",
		"--chown a:": "expected USER", "--chmod u+q": "is no mode", "--max-size big": "expected a size",
		"--min-size 2k --max-size 1k": "contradict", "--ignore-existing -u": "--ignore-existing and --update contradict",
		"--log-file no/log": "no such file", "--log-file dangling": "--log-file dangling", "--log-file s": "--log-file s",
	}
	if direction() != "pull" {
		refusals["--log-file into/log"] = "lies in the source"
		refusals["--log-file d/f"] = "belongs there"
	}
	for flags, want := range refusals {
		b.exits(2, "$SYNC "+flags+" s $PWD/d").has(want)
	}
	b.sh("test ! -e d; test ! -e s/log")
}

func TestSkippedFilesKeepTheirCopies(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s d; for n in 1 2 3 4; do head -c $n /dev/zero > s/$n; done; echo old | tee d/1 d/3 d/extra; touch -d @1 d/*")
	b.sh("$SYNC --delete --min-size 2 --max-size 3 --ignore-existing s d; cat d/1 d/3").count("^old$", 2)
	b.destHolds("1 2 3")
}

func TestLogFileGetsAllAndOutlivesDeletion(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(`mkdir s; : > "s/$(printf 'a\nb')"; : > s/closed; chmod 0 s/closed`)
	const sync = "$SYNC -q --delete --log-file d/log s $PWD/d"
	b.exits(1, sync+" --include closed").count("\n", 1)
	b.sh("rm s/closed; " + sync + "; " + sync + " -n")
	b.sh("cat d/log").count(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ \[\d+\] synced `, 2).has(`\] copy "a\\nb"$`, `\] error: .*closed`, `\] warning: .*--include`).lacks("would")
	b.exits(1, "$SYNC --log-file /dev/full s $PWD/other").has("no space left", "is incomplete")

	w := &watching{b, b.start("ringsync watch --delete --log-file d/log s $PWD/d > log")}
	w.until("grep -q synced log")
	w.sh(": > s/late")
	w.until("grep -q 'copy late' d/log")
	w.stop()
}
