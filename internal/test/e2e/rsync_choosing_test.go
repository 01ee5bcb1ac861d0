package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ringsync/internal/test/testenv"
)

func drawChoosingFlags(t *rapid.T, w world, words []string) []string {
	for _, group := range [][]string{
		{"--chmod=Du+wx", "--chmod=D750,F640", "--chmod=go-rwx --chmod=Fa+X", "--chmod=Fu+x,o+w", "--chmod=g=u,o-g"},
		{"--chown=7:8", "--chown=:8", "--usermap=7:9,root:7", "--groupmap=1-8:0,:3", "--no-super"},
		{"--safe-links", "--copy-unsafe-links", "-k", "--no-implied-dirs"},
		{"-f 'H a'", "-f 'S b' -f 'H b'", "-f 'R a' -f 'P *'", "-f '-! */'", "-f '-s b'", "-f '-r b'", "-f '-sr a'", "-f '-p c.o'", "-f '-x user.n'", "-C", "-m", "-m"},
	} {
		if rapid.IntRange(0, 9).Draw(t, "use") >= 7 {
			words = append(words, pick(t, "flag", group...))
		}
	}
	if strings.Contains(words[0], "H") { // which name leads would depend on the symlinks
		words = without(words, []string{"--copy-unsafe-links", "-k"})
	}
	if slices.ContainsFunc(words, regexp.MustCompile(`^--(chown|usermap|groupmap)`).MatchString) {
		for _, p := range w.paths("d/") { // for a new owner of such a file, rsync itemizes a new mode
			n := w[p]
			n.Mode &^= 0o4000
			w[p] = n
		}
	}
	if slices.Contains(words, "--safe-links") || slices.Contains(words, "--copy-unsafe-links") {
		for _, p := range w.paths("s/") {
			if n := w[p]; n.Kind == "symlink" {
				n.Data = pick(t, "target", n.Data, "../rules", "../b", "../s/c.o")
				w[p] = n
			}
		}
	}
	return words
}

func allowChoosingDifferences(c trial, got, want result) (result, result) {
	drop := func(pattern string) {
		matches := regexp.MustCompile(pattern).MatchString
		got.lines, want.lines = slices.DeleteFunc(got.lines, matches), slices.DeleteFunc(want.lines, matches)
	}
	drop(`^copying unsafe symlink`)
	if c.given(`-\w*A.*--chmod`) { // rsync may itemize the new mode as a new ACL
		for _, lines := range [][]string{got.lines, want.lines} {
			for i, line := range lines {
				lines[i] = regexp.MustCompile(`^(.{5})\.(...)a`).ReplaceAllString(line, "${1}p$2.")
			}
		}
	}
	if c.given(` -m .*(s2?/\S* +s2?/|--files-from)`) { // rsync may keep an empty directory that is named twice
		for path, e := range want.tree {
			if ours := got.tree[path]; e.is('d') && ours == c.before[path] {
				delete(got.tree, path)
				delete(want.tree, path)
			}
		}
		want.lines = slices.DeleteFunc(want.lines, func(line string) bool {
			return !slices.Contains(got.lines, line) && strings.HasSuffix(nameIn(line), "/")
		})
	}
	if c.given(` -m `) { // rsync counts the directories that it leaves out
		drop(`^Number of files`)
	}
	return got, want
}

func TestRsyncModeChoosesAsRsyncDoes(t *testing.T) {
	testenv.NeedTools(t, "rsync", "setfattr")
	t.Parallel()
	const (
		links   = "touch s/f out; ln -s ../out s/up; ln -s a/../f s/inner; ln -s ../f s/a/in; ln -s ../../out s/a/out; ln -s .. s/a/top; ln -s a s/dir; "
		dirLink = "mkdir -p s/a/b d/x/real; touch s/a/f s/a/b/g d/x/real/old; ln -s x/real d/a; "
		junk    = "mkdir -p d/gone/.git s/CVS; touch s/x.o s/y s/z s/a/y s/a/w s/home s/env d/old.o d/gone/x.o d/gone/home; echo 'y #z' > s/.cvsignore; echo home > .cvsignore; "
		attrs   = "touch s/f s/new d/f; for n in a b; do setfattr -n user.$n -v 1 s/f s/new s/a; setfattr -n user.old$n -v 1 d/f d; done; "
		empties = "mkdir -p s/e/e s/a/b/c s/kept/in d/e/e; touch s/a/b/f s/e/x.o d/e/old; "
	)
	for name, c := range map[string]struct{ before, args string }{
		"modes without -p":       {"touch s/a/f s/g d/g; chmod 555 s/a; chmod 500 s", "-rti --chmod=Du+wx,F660 s/ d/new"},
		"rights of a class":      {"touch s/f s/g; chmod 6741 s/f; chmod 1750 s/a", "-ai --chmod=Do=g,Fg=u,Fu-o,D+u s/ d"},
		"safe links":             {links + "touch d/up; ln -s ../.. s/a/far; ln -s / s/abs", "-av --safe-links --delete s/ d"},
		"unsafe links copied":    {links, "-ai --copy-unsafe-links s/ d"},
		"the top is the parent":  {links, "-ai --copy-unsafe-links s d"},
		"directory links copied": {links + "rm s/a/top; ln -s nowhere s/dangling", "-aik s/ d"},
		"directory links kept":   {dirLink + "mkdir s/c; touch d/file; ln -s file d/c", "-aiKO s/ d"},
		"deleting behind a link": {dirLink, "-aiKO --delete --exclude=/x s/ d"},
		"a dry run behind one":   {dirLink, "-aiKn --delete-after --exclude=/x s/ d"},
		"implied symlink":        {dirLink + "chmod 700 s/a s/a/b", "-aiR --no-implied-dirs s/./a/b/g d"},
		"implied is a file":      {"touch s/a/f d/a", "-aiR --no-implied-dirs s/./a/f d"},
		"cvs":                    {junk, "-aiC --delete --include=z s/ d"},
		"cvs rules":              {junk, "-ai --delete -f -C -f '+ w' -f :sC s/ d"},
		"sided files":            {"echo '- x' | tee s/.r > d/.r; touch s/x s/y d/x", "-ai --delete -f ':s .r' s/ d"},
		"attributes left out":    {attrs, "-aiX -f '-x *a' s/ d"},
		"attributes hidden":      {attrs, "-aiX -f 'Hx! user.a' s/ d"},
		"empty directories":      {empties, "-aim --delete --exclude='*.o' -f 'P in/' s/ d"},
		"empty above an operand": {empties, "-aimR s/e/e s/a d"},
		"an excluded operand":    {"true", "-aiR --exclude=a s/a d"},
		"an empty one at a file": {"touch d/f", "-aim s/a d/f"},
		"a lone new directory":   {"true", "-ai --existing s/a new"},
		"an ignored directory":   {"touch d/a", "-ai --ignore-existing s/ d"},
		"newer within a window":  {"echo 1 > s/f; touch d/f", "-aiu --modify-window=1 s/ d"},
		"a dot is an item":       {"touch s/f; echo ./f > list", "-ai --no-implied-dirs --files-from=list s new"},
		"links in two sources":   {"touch s/f; ln s/f s/a/g", "-lptgoi --remove-source-files s/f s/a/g d"},
		"only an empty one":      {"true", "-aim s/a d/new"},
	} {
		b := newBox(t)
		var results [2]result
		for i, program := range []string{"rsync", "ringsync rsync"} {
			dir := strings.ReplaceAll(program, " ", "-")
			b.sh("mkdir -p " + dir + "/s/a " + dir + "/d; cd " + dir + "\n" + c.before + "\nfind . -exec touch -h -d @1000000000 {} +; touch -d @1000000007 s")
			results[i], _ = b.runIn(dir, `HOME="$PWD" CVSIGNORE='env other' `+program+" "+c.args)
		}
		got, want := allowChoosingDifferences(trial{args: c.args}, results[1], results[0])
		if diff := got.tree.diff(want.tree); diff != "" || got.code != want.code || !slices.Equal(got.lines, want.lines) {
			t.Errorf("%s: %s\nexit code %d, want %d\n got %q\nwant %q", name, diff, got.code, want.code, got.lines, want.lines)
		}
	}
}

func TestRsyncModeRefusesBadChoices(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; touch s/f; echo 'H f' > sided")
	for code, all := range map[int][]string{
		1: {"--chmod=u+q", "--usermap=0", "--usermap=1x:3", "--usermap=0:1 --chown=2", "-f 'Hr f'", "-f '-C f'", "-f '.s sided'", "-f ':! f'"},
		4: {"--chown=no-such-user", "-f ':x f'"},
	} {
		for _, args := range all {
			b.exits(code, "ringsync rsync -a "+args+" s/ d")
		}
	}
	b.sh("test ! -e d; ringsync rsync -a --chown=1 s/ d")
	b.exits(23, "ringsync rsync -a --super --chown=1 s/ d").has(`owner`)
}

// rsync itself hangs here.
func TestRsyncModeJudgesEachNameOfASymlink(t *testing.T) {
	t.Parallel()
	newBox(t).sh(`mkdir -p s/a; ln -s ../f s/a/l; ln -P s/a/l s/a/m; ln -P s/a/l s/l
		ringsync rsync -aH --safe-links s/ d; test ! -L d/l; stat -c %h d/a/m`).has(`^2$`)
}

func TestRsyncModeKeepsAccessTimes(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir s; echo 1 > s/f; touch -a -d @5 s/f; ringsync rsync -rU --open-noatime s/ new; stat -c %X s/f new/f").has(`\A5\n5\n\z`)
	b.sh("ringsync rsync -a s/ d; ringsync rsync -aiUU s/ d; stat -c %X d/f").has(`\A\.f\.{6}u\.\. f\n5\n\z`)
	b.sh("ringsync rsync -aiU s/ d").lacks(`.`)
}

func TestRsyncModeFollowsNoLinkIntoHarm(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh("mkdir -p d/in/s/a out; touch d/in/s/a/f")
	for _, target := range []string{"in/s", "in/s/a", "in", ".", "../out", `"$PWD"/out`, "../d/in/s"} {
		b.sh("ln -sfn " + target + " d/a")
		for _, args := range []string{"-aK --delete d/in/s/", "-aR --no-implied-dirs d/in/s/./a/f"} {
			b.untouched("d/in", func() { b.exits(23, "ringsync rsync "+args+" d") })
		}
	}
	b.sh("rmdir out; mkdir -p e/real; ln -s real e/a; ringsync rsync -aK --delete-after d/in/s/ e; test -f e/real/f")
	b.sh("mkdir d/in/s/real; touch d/in/s/real/g e/real/g; ringsync rsync -aK --delete-after d/in/s/ e; test -f e/real/f; test -f e/real/g")

	b.sh("mkdir -p s copy/x; echo 1 > copy/x/f; ln -s ../copy/x s/back")
	for _, flag := range []string{"-k", "--copy-unsafe-links"} {
		b.untouched("copy/x", func() {
			b.exits(23, "ringsync rsync -a --delete --ignore-errors "+flag+" s/ copy").has(`leads into the destination`)
		})
	}
	b.sh("rm s/back; ln -s . s/loop")
	b.exits(23, "ringsync rsync -ak s/ looped").has(`leads back`)
}
