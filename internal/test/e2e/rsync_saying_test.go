package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

// sameWords runs a script with $RSYNC as each program, in the same place and on the same tree, and compares all that it prints.
func (b *box) sameWords(before, script string) {
	b.Helper()
	var printed [2]string
	for i, program := range []string{"rsync", "ringsync rsync"} {
		_, printed[i] = b.runIn(".", `chmod -fR u+rwx w || true; rm -rf w; mkdir -p w/s/a w/s/z w/d; cd w
			`+before+`
			find . -exec touch -h -d @1000000000 {} +
			RSYNC='`+program+`'; { `+script+`
			} 2>&1 | sed -E 's/^[0-9/]{10} [0-9:]{8} \[[0-9]+\]/LOG/; s/(\(code [0-9]+\)).*/\1/
				/^(LOG )?(sent |total[ :]|File list|Total bytes|delta-)/d'; chmod -fR u+rwx . || true`)
	}
	if printed[0] != printed[1] || len(printed[0]) < len("standard error:\n")+2 {
		b.Errorf("%s\n%s\nrsync printed:\n%s\nwe printed:\n%s", before, script, printed[0], printed[1])
	}
}

func TestRsyncModeSaysWhatRsyncSays(t *testing.T) {
	testenv.NeedTools(t, "rsync")
	t.Parallel()
	b := newBox(t)
	const tree = `echo 1 | tee s/f s/a.x s/a/f s/z/f > s/a-b; mkdir s/a.b s/a/deep; ln -s f s/l; mkfifo s/p; chmod 2750 s/f; `
	const copied = tree + "cp -a s/. d; "
	for _, c := range [][2]string{
		{tree, `$RSYNC -a --out-format="%o|%B|%f|%G|%U|%i|%M|%-8n|%5l|%'l|%%|%z|%L" s/ d; $RSYNC -r --log-format='%G %U %n' s/f d/g`},
		{tree, `$RSYNC s/; $RSYNC s; $RSYNC -rl --no-h --exclude=z s; $RSYNC -av --list-only s/a s/f none; ls`},
		{tree, `$RSYNC -rt --info=name,nonreg0 s/ d; $RSYNC -av --info=name0,flist0,stats0 --outbuf=B --stderr=e s/ e`},
		{tree, `$RSYNC -aq --log-file=log s/ d; $RSYNC -a --log-file=log --log-file-format='X %n' s/ e; $RSYNC -a --log-file=log --log-file-format= s/ f; cat log`},
		{copied + "chmod 600 s/f", `$RSYNC -aiin s/ d; $RSYNC -avv s/ d`},
		{copied + "echo 22 > s/f", `touch d/a/f; $RSYNC -au --max-size=2 --info=skip s/ d; $RSYNC -ab --info=backup s/ d; $RSYNC -a --existing --info=skip s/ e`},
		{copied + "mkdir -p d/q/r d/a/q; touch d/q/r/f d/q/f d/q/g d/m d/a/m d/a/q/f d/z/m", `$RSYNC -an --delete-after --info=del s/ d; $RSYNC -a --delete --out-format='%o %n' s/ d`},
		{`touch "s/$(printf '\377\033')"`, `$RSYNC -r8i s/ d`},
		{`touch s/f 's/#c' 's/;c'; printf '#c\0;c\0f\0' > list`, `$RSYNC -ai0 --files-from=list s d; $RSYNC -ai0 --exclude-from=list s/ e`},
		{tree, `chmod 0 s/f; $RSYNC -a --log-file=log --log-file-format= s/ none d || cat log`},
		{tree, `chmod 0 s/a; $RSYNC -a s/ d || true`},
	} {
		b.sameWords(c[0], c[1])
	}
}

func TestRsyncModeItemizesHardLinks(t *testing.T) {
	testenv.NeedTools(t, "rsync")
	t.Parallel()
	b := newBox(t)
	const linked = "echo 1 > s/b; for n in c m a/x z/y; do ln s/b s/$n; done; cp -a s/. d; "
	for _, change := range []string{"rm d/b d/c", "echo 2 >> s/b; rm d/b d/m", "chmod 600 s/b", "rm d/b; echo 333 > d/b", "rm d/m; cp s/b d/m"} {
		b.sameWords(linked+change, `$RSYNC -aHin s/ d; $RSYNC -aHi --link-dest=../d s/ e; $RSYNC -aHi s/ d; $RSYNC -aHii s/ d`)
	}
	b.sameWords("mkfifo s/p; ln s/p s/q; ln -s new s/l; ln -P s/l s/m; ln -P s/l s/n; ln -s old d/m",
		`$RSYNC -aHi s/ d; $RSYNC -aHin --link-dest=../d s/ e; $RSYNC -aHii --link-dest=../d s/ e`)
	b.sameWords("echo 1 > s/b; ln s/b s/c; ln s/b s/m; cp -a s whole; cp -a s part; rm part/b; cp s/b d; ln d/b d/c; chmod 600 d/b",
		`$RSYNC -aHii --link-dest=../whole s/ d; $RSYNC -aHii --link-dest=../part --link-dest=../whole s/ e; $RSYNC -aHi --copy-dest=../whole s/ f`)
}

func TestRsyncModeKeepsNamesThatAreLinkedOnBothSides(t *testing.T) {
	testenv.NeedTools(t, "rsync")
	t.Parallel()
	b := newBox(t)
	const linked = "echo 1 > s/b; ln s/b s/c; ln s/b s/a/x; mkfifo s/p; ln s/p s/q; cp -a s/. d; chmod 600 s/b s/p; "
	b.sameWords(linked, `$RSYNC -ain s/ d; $RSYNC -ai s/ d; stat -c '%h %a %n' d/b d/c d/a/x d/p d/q`)
	b.sh("mkdir -p s/a s/z d; "+linked+"ln d/b snapshot; ringsync rsync -a s/ d; stat -c '%h %a %n' d/b d/a/x snapshot").has(`^3 600 d/b$`, `^3 600 d/a/x$`, `^1 644 snapshot$`)
}

func TestRsyncModeItemizesOwnersAndLinkedSymlinks(t *testing.T) {
	testenv.NeedTools(t, "rsync")
	t.Parallel()
	b := newBox(t).asRoot()
	b.sameWords("touch s/f s/g d/f d/g; chown 7:8 d/f d/g; chmod 4755 s/f d/f d/g; chmod 755 s/g", `$RSYNC -ain s/ d; $RSYNC -ai s/ d; stat -c '%u %a' d/f d/g`)
	b.sameWords("mkdir e; for n in l m n; do ln -s x s/$n; done; ln -s x e/l; ln -s y e/m; ln -s x e/n; chown -h 7 e/n",
		`for flags in -iin -vn -Jin; do $RSYNC -a $flags --link-dest=../e s/ d; done`)
}

// Timeshift reads the log to list what a snapshot changed.
func TestRsyncModeReplaysTimeshift(t *testing.T) {
	testenv.NeedTools(t, "rsync")
	t.Parallel()
	b := newBox(t).asRoot()
	b.sameWords(`mkdir s/proc s/home; echo 1 | tee s/a/same s/a/edited s/a/closed s/gone s/proc/1 > s/home/mine; ln s/a/same s/z/linked
		ln -s a s/l; mknod s/z/null c 1 3; truncate -s 1M s/z/sparse; printf '%s\n' '/proc/*' '/home/**' > exclude.list`,
		`snapshot() {
			name=$1; shift; mkdir -p $name
			$RSYNC -aii --recursive --verbose --delete --force --stats --sparse --delete-excluded "$@" \
				--log-file="$PWD/$name/rsync-log" --exclude-from="$PWD/exclude.list" --delete-excluded "$PWD/s/" "$PWD/$name/localhost/"
			cat $name/rsync-log
		}
		snapshot one
		echo longer > s/a/edited; chmod 600 s/a/closed; rm s/gone; echo new > s/z/new; touch -d @1000000009 s s/z s/z/new s/a/edited
		snapshot two --link-dest="$PWD/one/localhost/"
		find one/localhost two/localhost -printf '%p %y %n %m %T@\n' | sort`)
}

// Back In Time wants "rsync:" and a closing bracket whatever the exit code, and rsync-time-backup reads only the log.
func TestRsyncModeRefusalsReachClients(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.exits(4, "mkdir s; ringsync rsync --read-batch=x --log-file log s/ d").has(`^rsync: --read-batch.*: Operation not supported \(95\)$`)
	b.sh("cat log").has(`\] rsync: --read-batch.* \(95\)$`, `\] rsync error: .* \(code 4\)`)
	b.exits(11, "touch s/f; ringsync rsync -a --log-file=none/log s/ d").has(`^rsync: .*none/log: No such file or directory \(2\)$`)
	b.exits(11, "test -f d/f; ringsync rsync -a --log-file=/dev/full s/ d").has(`No space left on device \(28\)$`)
}

func TestRsyncModeVersion(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("ringsync rsync --help").has(`Usage: rsync `)
	b.sh("ringsync rsync -V").has(`\Arsync  version 3\.\d\.\d  protocol version \d+\nringsync `, `^Capabilities:\n(    .*\n)+\n`, ` ACLs,`, ` xattrs,`, ` optional secluded-args,`)
	_, printed := b.runIn(".", "ringsync rsync -VV")
	var version struct {
		Capabilities struct {
			ACLs, Crtimes bool
			FileBits      int `json:"file_bits"`
		}
	}
	testenv.Check(t, json.NewDecoder(strings.NewReader(printed)).Decode(&version))
	if can := version.Capabilities; !can.ACLs || can.Crtimes || can.FileBits != 64 {
		t.Errorf("got %+v from %s", can, printed)
	}
}
