package e2e

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ringsync/internal/test/testenv"
)

func TestRsyncModeRefusesByName(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s d; echo new > s/f; echo old > d/extra; echo '-/ x' > rules; ln -s nowhere dangling")
	for _, c := range []struct {
		code        int
		args, named string
	}{
		{1, "--bogus s/ d", "--bogus"}, {1, "-Y s/ d", "-Y"}, {1, "--no-delete s/ d", "--no-delete"}, {1, "--max-size=x s/ d", "--max-size=x"},
		{1, "-f 'bad x' s/ d", "bad x"}, {1, "--delete-after --del s/ d", "--delete-after"}, {1, "--no-r s/ d", "--recursive"},
		{1, "--files-from=none s d", "none"}, {1, "--backup-dir= s/ d", "--backup-dir"}, {1, "'' d", "empty"}, {1, "-R s/../s d", `\.\.`},
		{4, "--fake-super s/ d", "--fake-super"}, {4, "-xx s/ d", "-x"}, {1, "--info=bogus s/ d", "--info=bogus"},
		{4, "-f ':w f' s/ d", "modifier w"}, {4, "-f '. rules' s/ d", "line 1.*modifier /"},
		{4, "host:s/ d", "host:s/"}, {4, "s/ rsync://host/d", "rsync://"}, {4, "s/ me@host::d", "me@host::d"},
		{3, "s/ d/extra", "must be a directory"}, {3, "s/f none/f", "--mkpath"}, {3, "s/ s/inside", "inside"}, {3, "s/ s", "same directory"},
		{11, "s/ none/d", "--mkpath"}, {11, "--exclude-from=none s/ d", "none"}, {11, "s/ dangling", "symlink to nothing"},
	} {
		b.untouched(".", func() {
			b.exits(c.code, "ringsync rsync -a --delete "+c.args).has(`^rsync: .*`+c.named+`.* \(\d+\)$`, `^rsync error: `)
		})
	}
}

func TestRsyncModeByEveryName(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(`mkdir s; echo data > s/f; ln -s "$(command -v ringsync)" rsync
		./rsync -a s/ one; ringsync-rsync -azWs --partial --no-whole-file --no-inc-recursive --numeric-ids --fsync --bwlimit=1m s/ two`).lacks(`.`)
	b.expectCopy("s", "one")
	b.expectCopy("s", "two")
	b.sh("./rsync --version").has(`^ringsync `, `not rsync`)
	b.sh("./rsync -h; ringsync rsync --help-all").count(`--delete-excluded`, 2)
}

// Each case is what the random ones seldom draw, or leave out of their comparison.
func TestRsyncModeAgreesInChosenCases(t *testing.T) {
	testenv.NeedTools(t, "rsync", "setfacl")
	t.Parallel()
	const links = "echo 1 > s/b; for n in c m a/x; do ln s/b s/$n; done; "
	for name, c := range map[string]struct{ before, args string }{
		"new hard links":       {links, "-aHi s/ d"},
		"changed hard links":   {links + "cp -a s/. d; echo 2 >> s/b", "-aHi s/ d"},
		"a lost hard link":     {links + "cp -a s/. d; rm d/b", "-aHi s/ d"},
		"links between trees":  {links + "mkdir t; ln s/b t/other", "-aH s/ t/ d"},
		"joined copies stay":   {links + "cp -a s/. d", "-ai s/ d"},
		"odd names":            {`touch "s/$(printf 'new\nline')" "s/$(printf '\033[1m\377')" 's/\#123' s/é`, "-ai s/ d"},
		"default ACL":          {"setfacl -d -m u:5:rwx,o::- d; echo 1 > s/a/f; chmod 777 s/a/f", "-ri s/ d"},
		"set-gid directory":    {"chmod 2775 d; echo 1 > s/a/f", "-ri s/ d"},
		"read-only source":     {"echo 1 > s/a/f; chmod 555 s/a s", "-ai s/ d/new"},
		"unreadable file":      {"echo 1 | tee s/f s/a/secret d/extra; chmod 0 s/a/secret", "-a --delete s/ d"},
		"unreadable dir":       {"echo 1 | tee s/f d/extra; chmod 100 s/a", "-ai --delete-before s/ d"},
		"ignoring errors":      {"echo 1 | tee s/f d/extra; chmod 100 s/a", "-ai --delete --ignore-errors s/ d"},
		"a source is away":     {"echo 1 > d/extra", "-ai --delete gone/ s/ d"},
		"an empty source":      {"rmdir s/a; echo 1 > d/extra", "-ai --delete s/ d"},
		"max-delete":           {"mkdir -p d/x/y; echo 1 > d/x/y/f", "-ai --delete --max-delete=1 s/ d"},
		"max-delete 0":         {"echo 1 > d/extra", "-ai --delete --max-delete=0 s/ d"},
		"through a symlink":    {"echo 1 > s/a/f; ln -s a s/l", "-aiR --exclude=l s/l/f d"},
		"up into the parent":   {"mkdir d/sub; echo 1 > d/sub/f", "-ri d/sub/ d"},
		"file to file":         {"echo 1 > s/f", "-ai --mkpath s/f d/x/y"},
		"symlink to file":      {"ln -s nowhere s/l; echo 1 > d/f", "-ai s/l d/f"},
		"an empty directory":   {"true", "-ai s/a d/renamed"},
		"rules above":          {`printf -- '- /a/x\n- y\n' > s/.rsync-filter; touch s/a/x s/a/y s/a/z`, "-aiF s/a/ d"},
		"gitignore":            {`printf '*.o\n/top\n' > s/.gitignore; touch s/top s/a/top s/a/x.o`, "-ai -f ':- .gitignore' s/ d"},
		"rules not inherited":  {`echo '- x' > s/.r; touch s/x s/a/x`, "-ai -f 'dir-merge,n .r' s/ d"},
		"lists with NUL":       {`touch s/x s/y 's/a/z'; printf 'x\0y\0a/./z\0' > list; printf 'y\0' > rules`, "-ai0 --files-from=list --exclude-from=- s d < rules"},
		"sizes with units":     {"head -c 1000 /dev/zero > s/x; head -c 1024 /dev/zero > s/y", "-aih --stats --max-size=1k-1 --min-size=1kb s/ d"},
		"same names in a list": {`mkdir s/b; echo 1 | tee s/a/x s/b/x; echo 22 | tee s/a/y; echo 333 > s/b/y; printf 'a/x\nb/y\na/y\nb/x\n' > list`, "-ai --no-R --files-from=list s d"},
		"quiet":                {"ln -s x s/l", "-riq s/ d"},
	} {
		b := newBox(t)
		var results [2]result
		for i, program := range []string{"rsync", "ringsync rsync"} {
			dir := strings.ReplaceAll(program, " ", "-")
			b.sh("mkdir -p " + dir + "/s/a " + dir + "/d; cd " + dir + "\n" + c.before + "\nfind . -exec touch -h -d @1000000000 {} + 2>&1 || true; touch -d @1000000007 s")
			const letUsLook = `trap 'chmod -f u+r s/a d/a s/a/secret || true' EXIT; `
			results[i], _ = b.runIn(dir, letUsLook+program+" "+c.args)
		}
		want, got := results[0], results[1]
		if diff := got.tree.diff(want.tree); diff != "" || got.code != want.code || !slices.Equal(got.lines, want.lines) {
			t.Errorf("%s: %s\nexit code %d, want %d\n got %q\nwant %q", name, diff, got.code, want.code, got.lines, want.lines)
		}
	}
}

func TestRsyncModeNeverWritesToASourceOrASharedInode(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p d/sub/sub; echo outer > d/sub/f; echo inner > d/sub/sub/f; echo 1 > d/extra")
	b.untouched("d/sub", func() { b.exits(23, "ringsync rsync -a --delete --ignore-errors d/sub/ d").has(`one of the sources`) })
	b.sh("rm -r d/sub/sub")
	b.untouched("d/sub", func() { b.sh("ringsync rsync -a --delete d/sub/ d; test ! -e d/extra") })
	b.sh("mkdir -p e/link; echo 1 > e/link/f; ln -s e/link link")
	b.untouched("e/link", func() { b.exits(23, "ringsync rsync -aR --delete link/ e").has(`leads into the destination`) })

	b.sh("mkdir s; echo 1 > s/f; cp -a s copy; cp -al copy snap; chmod 600 s/f")
	before := b.treeState("snap").copyable()
	b.sh("ringsync rsync -ai s/ copy").has(`^\.f\.\.\.p\.\.\.\.\. f$`)
	b.expectCopy("s", "copy")
	b.expectEqual(b.treeState("snap").copyable(), before)
	b.sh("echo X > copy/f; touch -d @5 copy/f; ln copy/f other; ringsync rsync -ab --size-only s/ copy; cat copy/*; stat -c %h other").has(`\AX\n1\n\z`)
}

func TestRsyncModeDeletesFirstOnlyIfTold(t *testing.T) {
	b := newBox(t).asRoot()
	testenv.Mount(t, b.path("d"), "-t", "tmpfs", "-o", "size=6m", "none")
	b.sh("mkdir -p s/a d/z; head -c 4M /dev/urandom | tee s/a/new > d/z/old; touch -d @5 s s/a")
	b.exits(11, "ringsync rsync -a --delete-after --max-delete=0 s/ d").has(`^rsync: .*: No space left on device \(28\)$`)
	b.exits(11, "ringsync rsync -a --delete s/ d")
	b.sh("cmp s/a/new d/z/old")
	b.sh("ringsync rsync -a --delete-before s/ d")
	b.expectCopy("s", "d")
}

func TestRsyncModeStopsAtMountsBelowItsOperands(t *testing.T) {
	b := newBox(t).asRoot()
	testenv.Mount(t, b.path("s/disk"), "-t", "tmpfs", "none")
	testenv.Mount(t, b.path("s/disk/a/inner"), "-t", "tmpfs", "none")
	b.sh("touch s/disk/a/f s/disk/a/inner/f; mknod s/disk/a/null c 1 3; ringsync rsync -axR s/disk/a/ d; test -f d/s/disk/a/f -a -c d/s/disk/a/null; rmdir d/s/disk/a/inner")
}

func TestRsyncModeMakesHoles(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(`(echo head; head -c 3M /dev/zero; echo middle; head -c 1M /dev/zero) > f
		ringsync rsync -S f sparse; ringsync rsync f dense; cmp f sparse; test $(stat -c %b sparse) -le 64 -a $(stat -c %b dense) -ge 8192`)
}

func TestRsyncModeWhileTheSourceChanges(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; head -c 600K /dev/urandom | tee s/log > first")
	run := b.start("ringsync rsync -a --bwlimit=300 --info=progress2 s/ d")
	run.awaitCopying()
	run.whilePaused(func() { b.sh("echo more >> s/log") })
	run.exits(0).has(`\r +614,400 100% +[\d.]+kB/s +0:00:0\d \(xfr#1, to-chk=0/1\)`, `\r +[\d,]+ +\d\d% `)
	b.sh("cmp first d/log")

	b.sh("ringsync rsync -P first d/").has(`^first\n\r +614,400 100% `)

	run = b.start("ringsync rsync -a --bwlimit=100 s/ e")
	run.awaitCopying()
	testenv.Check(t, run.Process.Signal(syscall.SIGTERM))
	run.exits(20)
	if _, err := os.Lstat(b.path("e/log")); err == nil {
		t.Error("a partial file was published")
	}
	b.sh("ls -A e").lacks(`ringsync`)
}

func TestRsyncModeShowsAbsoluteNames(t *testing.T) {
	testenv.NeedTools(t, "rsync")
	t.Parallel()
	b := newBox(t)
	b.sh(`mkdir -p s/a "d$PWD/s"; touch s/a/f "d$PWD/s/extra"; ln s/a/f s/g
		run() { "$@" -rHinR --delete "$PWD/s/" d | sort; }; run rsync > want; run ringsync rsync | diff - want; cat want`).has(`^>f\S+ /`)
}

func TestRsyncModeAndStalledPipes(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(`mkdir s; mkfifo pipe; for n in $(seq 600); do : > "s/$(printf %0200d $n)"; done; ringsync rsync -av s/ d | head -1`)
	b.expectCopy("s", "d")
	b.exits(11, "ringsync rsync -av s/ full > /dev/full")
	b.expectCopy("s", "full")
	for _, args := range []string{"--files-from=- s e <>pipe", "-v s/ e 1<>pipe"} {
		run := b.start("ringsync rsync -a " + args)
		run.awaitBlockedIn(append(writesToOutput(), readsInput())...)
		run.stopWith(syscall.SIGTERM, "rsync")
	}
}
