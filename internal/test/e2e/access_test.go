package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

// throughAPipe makes here:PATH an operand that is reached by the protocol.
const throughAPipe = `export RINGSYNC_RSH=pipe-rsh; `

func TestRootThatWasThereIsNeverOpened(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.sh(`mkdir s tmp home team open empty; echo x > s/f; chown -R 1500:1500 s
		echo t > tmp/other; chmod 1777 tmp; echo diary > home/diary; chown -R 1600:1600 home; chmod 700 home
		echo t > team/other; chmod 775 team; chmod 777 open`)
	for dir, want := range map[string]string{"tmp": "0:1777", "home": "1600:700", "team": "0:775", "open": "0:755", "empty": "0:755"} {
		b.sh("$SYNC s "+dir+"; stat -c %u:%a "+dir).count("was there before.*owner.*--adopt-dst", 1).has("^" + want + "$")
		b.sh("echo more >> s/f; $SYNC s " + dir + "; stat -c %u:%a " + dir).lacks("warning").has("^" + want + "$")
	}
	b.sh("$SYNC s empty; ringsync diff s empty; ringsync verify --strict s empty")
	b.exits(1, "chmod 777 empty; ringsync verify --strict s empty").has("mode")
	b.sh("$SYNC --adopt-dst s empty").lacks("warning")
	b.expectCopy("s", "empty")
}

func TestRootThatARunHasMadeFollowsItsSource(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -m 700 s; mkdir other; touch s/f other/f; $SYNC s d; chmod 755 s")
	b.exits(1, "ringsync verify --strict s d").has("mode")
	b.sh("$SYNC s d").lacks("warning")
	b.expectCopy("s", "d")
	b.sh("chmod 700 s; $SYNC s d; rm d/f; $SYNC other d; stat -c %a d").has("^700$")

	b.sh("mkdir -m 1700 killed; $SYNC s killed; chmod 1700 killed; chmod 755 s; HOME= XDG_STATE_HOME= $SYNC s killed").lacks("warning")
	b.expectCopy("s", "killed")
}

func TestRootThatItsUserHasClosedStaysClosed(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -m 755 s; touch s/f; $SYNC s d; chmod 700 d")
	for _, edit := range []string{":", "touch s/g", "chmod 700 s", "chmod 755 s"} {
		b.sh(edit + "; $SYNC s d; ringsync verify --strict s d; stat -c %a d").lacks("warning").has("^700$")
	}
	b.sh("$SYNC --adopt-dst s d; $SYNC s d; stat -c %a d").has("^755$")
}

func TestExFATModesAreNotCopied(t *testing.T) {
	b := newBox(t).asRoot()
	b.attach("card", testenv.NewDisk(t, "exfat").Dir)
	const modes = "; stat -c '%n %a' d d/DCIM d/DCIM/*"
	b.sh("mkdir card/DCIM; echo photo > card/DCIM/1; $SYNC card d"+modes).has("^d 755$", "^d/DCIM 755$", "^d/DCIM/1 644$").lacks("warning")
	b.sh("chmod 700 d/DCIM; echo photo > card/DCIM/2; umask 077; $SYNC card d"+modes).has("^d/DCIM 700$", "^d/DCIM/1 644$", "^d/DCIM/2 600$")
	b.sh(throughAPipe + "ringsync diff card d; ringsync verify --strict card d; ringsync verify --strict card here:$PWD/d")
	b.sh(throughAPipe + "rm -r d; ringsync sync card here:$PWD/d" + modes).has("^d/DCIM/1 644$")
	b.sh("rm -r d; ringsync rsync -a card/ d" + modes).has("^d/DCIM/1 777$")
}

func TestPipePullByRootLeavesNoWayToRoot(t *testing.T) {
	t.Parallel()
	b := newBox(t).asRoot()
	b.sh("mkdir s; mkdir -m 700 closed; echo x > s/su; chmod 6755 s/su; mknod -m 666 s/null c 1 3; chown 1500 s/null")
	pull := func(command, dest string) output {
		return b.sh(throughAPipe + "ringsync " + command + " here:$PWD/s " + dest)
	}
	modes := func(dir string) output { return b.sh("cd " + dir + "; stat -c '%n %u %a' *") }
	pull("sync", "d").count("lose their rights", 1)
	modes("d").has("^su 0 755$", "^null 0 600$")
	for _, command := range []string{"sync", "diff", "verify --strict"} {
		pull(command, "d").lacks("warning")
	}
	for _, c := range [][3]string{{"sync", "closed/d", "closed/d"}, {"sync --trust-source", "d", "d"}, {"snapshot", "dated", "dated/latest"}} {
		pull(c[0], c[1]).lacks("warning")
		modes(c[2]).has("^su 0 6755$", "^null 1500 666$")
	}
}

func TestManifestIsNoMoreReadableThanItsFiles(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p top/s/a/b; echo x > top/s/a/b/f")
	const both = "; $SYNC --manifest synced top/s top/d; ringsync hash top/s -o hashed; stat -c %a synced hashed"
	for change, want := range map[string]string{"true": "644", "chmod 700 top/s/a": "600", "chmod 750 top/s": "640", "chmod 600 top/s/a/b/f": "600", "chmod 700 top": "600"} {
		b.sh("rm -f synced hashed; chmod -R go+rX top"+both).count("^644$", 2)
		b.sh(change+both).count("^"+want+"$", 2)
	}
}

func TestManifestReplacesNothingElse(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo x > s/f; echo '# my notes' > notes; cd s; sha256sum f > ../strong; md5sum f > ../old; cd ..; cat notes strong old > before")
	b.exits(2, "$SYNC --manifest notes s d").has("not a manifest")
	b.exits(2, "$SYNC --manifest strong s d").has("--hash")
	b.sh("test ! -e d")
	b.exits(1, "$SYNC --manifest old s d").has("md5.*--hash")
	b.exits(1, "ringsync hash s -o old").has("md5.*--hash")
	b.sh("cat notes strong old | cmp - before")
}

func TestBackupsKeepEarlierBackups(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	const sync = "; $SYNC --delete --backup-dir ../attic s d"
	b.sh("mkdir s; touch s/other; echo 1 > s/f; touch -d 2020-01-01 s/f" + sync + "; echo 22 > s/f; touch -d 2020-01-01 s/f" + sync)
	b.sh("echo 333 > s/f" + sync + "; rm s/f" + sync + "; mkdir s/f; echo 4444 > s/f/g" + sync + "; rm -r s/f" + sync)
	b.sh("grep -r . attic").has(`^attic/f.~2020-01-01T000000Z~:1$`, `^attic/f.~2020-01-01T000000Z-2~:22$`, `~:333$`, `^attic/f/g:4444$`)
	b.sh("name=$(printf %0255d 0); for i in 1 22 333; do echo $i > s/$name"+sync+"; done; cat attic/000*").has("^1$", "^22$")
}

func TestExFATMoveLosesNothing(t *testing.T) {
	testenv.NeedTools(t, "setfattr")
	b := newBox(t).asRoot()
	b.attach("x", testenv.NewDisk(t, "exfat").Dir)
	b.sh("mkdir -p s/dir; echo x > s/f; echo y > s/plain; setfattr -n user.note -v only s/f s/dir")
	b.exits(1, "ringsync move -n s x/d").has("s/f.*user.note")
	for _, dest := range []string{"x/d", "here:$PWD/x/e"} {
		b.exits(1, throughAPipe+"ringsync move s "+dest).count("user.note.*--drop-xattrs", 2)
		b.sh("ls s").has("^dir\nf\n$")
	}
	b.sh("ringsync move --drop-xattrs s x/d; rmdir s")

	b.sh("mkdir s; echo lower > s/a.jpg; echo UPPER > s/A.JPG")
	for range 2 {
		b.exits(1, "ringsync move --overwrite s x/cased")
	}
	b.exits(1, "mkdir x/near; cp s/a.jpg x/near; ringsync move --overwrite x/near x/cased")
	b.sh("cat s/* x/cased/*").has("lower", "UPPER")
}

func TestPipePushSparesItsOwnLog(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(throughAPipe+`mkdir s d; touch s/f d/f; HOME=$PWD ringsync sync --delete --log-file d/log s 'here:~/d'; stat -c %a d/log; cat d/log`).has("^600$", `\] synced`)
}
