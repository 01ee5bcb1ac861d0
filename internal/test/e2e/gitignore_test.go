package e2e

import (
	"strings"
	"testing"

	"ringsync/internal/bench/sshlab"
	"ringsync/internal/test/testenv"
)

// withFiles defines "files PATH...", which makes empty ones, and "repo DIR".
const withFiles = `files() { for f; do mkdir -p "$(dirname "$f")"; : > "$f"; done; }; repo() { files $1/.git/HEAD $1/.git/info/exclude; }; `

func (b *box) destHolds(want string) {
	b.Helper()
	if got := strings.Fields(b.sh("cd d; find . ! -type d | cut -c3- | sort").text); strings.Join(got, " ") != want {
		b.Fatalf("d holds\n%s\nwant\n%s", strings.Join(got, " "), want)
	}
}

func TestGitignoreStopsAtRepositoriesAndYieldsToRules(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(withFiles + `repo r; repo r/s/in; files r/s/a.o r/s/keep.o r/s/top r/s/mine r/s/in/a.o r/s/in/own r/s/tree/a.o r/s/tree/mine r/.git/worktrees/w/HEAD r/out/a.o
		printf '*.o\n/s/top\nHEAD\n/out\n' > r/.gitignore; echo mine > r/.git/info/exclude; printf 'own\n.*\nHEAD' > r/s/in/.git/info/exclude
		echo gitdir: ../../.git/worktrees/w > r/s/tree/.git; echo ../.. > r/.git/worktrees/w/commondir`)
	b.sh("$SYNC --gitignore --include keep.o r/s d").lacks("warning")
	b.destHolds("in/.git/HEAD in/.git/info/exclude in/a.o keep.o tree/.git tree/a.o")
	b.sh("ringsync verify --strict --gitignore --include keep.o r/s d; ringsync scan --gitignore r/s").has("scanned 5 files")
	b.sh("$SYNC --gitignore r/out out; test -e out/a.o")
}

func TestGitignoreSparesByTheSourcesRules(t *testing.T) {
	for _, flag := range []string{"--delete", "--delete-before"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			b.sh(withFiles + `repo r; files r/s/f r/s/build/x r/s/sub/a.log d/f d/build d/.env d/node_modules/m d/sub/a.log d/sub/stale d/gone/.env d/gone/x
				files d/own/secret d/own/x d/old/x
				echo .env > r/.gitignore; printf 'build/\nnode_modules/\n' > r/s/.gitignore; echo '*.log' > r/s/sub/.gitignore
				echo /stale > d/sub/.gitignore; touch -d @1 d/f d/sub/.gitignore; echo secret | tee d/own/.gitignore d/old/.gitignore`)
			b.exits(1, "ringsync verify --strict --gitignore r/s d").has("^extra sub/stale", "^extra old", "^extra own").lacks("env|build|node_m|log")
			b.sh("$SYNC --gitignore " + flag + " r/s d; ringsync verify --strict --gitignore r/s d")
			b.destHolds(".env .gitignore build f gone/.env node_modules/m own/.gitignore own/secret sub/.gitignore sub/a.log")
			b.sh("$SYNC -v --gitignore "+flag+" r/s d").count("\n", 1)
			b.sh("$SYNC --gitignore --delete-excluded r/s d")
			b.destHolds(".gitignore f sub/.gitignore")
		})
	}
}

func TestUnreadableRulesFail(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(withFiles + "repo r; files r/s/f r/s/sub/secret d/f d/sub/own; echo secret > r/s/sub/.gitignore; chmod 0 r/s/sub/.gitignore")
	b.exits(1, "$SYNC --gitignore --delete r/s d").has("r/s/sub: cannot read .gitignore: permission denied")
	b.destHolds("f sub/own")
	b.exits(1, "chmod 0 r/.git/info/exclude; $SYNC --gitignore --delete r/s d").has("cannot read .*exclude: permission denied")
}

func TestExcludeCachesNeedsTheSignature(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(withFiles + `files s/c/x s/c/sub/y s/not/x d/c/own d/not/own; echo Signature > s/not/CACHEDIR.TAG
		printf 'Signature: 8a477f597d28d172789f06886806bc55\n# more' > s/c/CACHEDIR.TAG`)
	b.sh("$SYNC --exclude-caches --delete s d; ringsync verify --strict --exclude-caches s d")
	b.destHolds("c/CACHEDIR.TAG c/own not/CACHEDIR.TAG not/x")
}

func TestExcludeIfPresentSparesTheCopyOfWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	b := newBox(t).withSSH(sshlab.Options{})
	const flags = " --exclude-if-present .skip --exclude-if-present .git "
	b.sh(withFiles + "files s/f s/m/.skip s/m/x s/m/sub/y s/repo/.git/HEAD s/repo/z")
	for _, trees := range append(bothWays(), "s d") {
		b.sh(withFiles + "rm -rf d; files d/f d/m/x d/m/old/own d/repo/own d/extra; ringsync sync -avzhP --overwrite --delete" + flags + trees)
		b.destHolds("f m/.skip m/old/own m/x repo/own")
	}
	b.sh("ringsync verify --strict" + flags + "s d; ringsync move" + flags + "s moved; test -e s/m/.skip -a -e s/m/x -a -e moved/m/.skip -a ! -e s/f")
	b.sh("ringsync sync"+flags+"s/m top; ringsync verify"+flags+"s/m top").count("itself holds a marker", 2)
	b.exits(1, "ringsync snapshot"+flags+"s/m series").has("itself holds a marker")
	b.refuses("ringsync sync --exclude-if-present ../x s new").has("without a slash")
}

func TestWatchFollowsGitignore(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.sh(withFiles + "repo .; files s/quiet/f s/deep/er/a.o s/deep/b s/deep/c; printf '*.o\n.gitignore' > s/.gitignore; echo b > .gitignore; echo c > .git/info/exclude")
	w := b.watch("--gitignore --delete --rescan 0")
	// A round in that directory would bring the copy back.
	w.sh("rm d/quiet/f; echo 1 > s/quiet/x.o; : > s/mark")
	w.until("test -e d/mark")
	w.sh("test ! -e d/quiet/f; test ! -e d/deep/er/a.o; echo .gitignore > s/.gitignore")
	w.until("test -e d/deep/er/a.o")
	w.sh("test ! -e d/deep/b; : > .gitignore")
	w.until("test -e d/deep/b")
	w.sh("test ! -e d/deep/c; : > .git/info/exclude")
	w.until("test -e d/deep/c")
	w.stop()
}

func TestGitignoreKeepsWhatGitTracks(t *testing.T) {
	testenv.NeedTools(t, "git")
	for name, c := range map[string][2]string{
		"plain": {"", "true"}, "sha256": {"--object-format=sha256", "true"}, "split": {"", "git update-index --split-index"},
		"version3": {"", "touch later.conf; git add -fN later.conf"}, "version4": {"", "git update-index --index-version 4"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			b.sh(`git init -q ` + c[0] + ` s; cd s; mkdir -p sub/build/deep sub/build/other build.d; printf '*.conf\nbuild/\n' > .gitignore
				touch a.conf b.conf plain sub/a.conf sub/c.conf sub/build/junk sub/build/deep/kept sub/build/deep/junk sub/build/other/junk build.d/x
				git add -f a.conf sub/c.conf sub/build/deep/kept; ` + c[1])
			const same = `; (cd $1; git ls-files -co --exclude-standard | sort) > want; (cd d; find . -name .git -prune -o -type f -printf '%P\n' | sort) | diff want -; rm -rf d`
			b.sh("set s; $SYNC --gitignore s d" + same)
			b.sh("set s/sub; $SYNC --gitignore s/sub d" + same)
			b.sh(throughAPipe + "set s; ringsync sync --gitignore s here:$PWD/d" + same)
			b.sh("$SYNC --gitignore s d; touch d/sub/build/own; rm s/a.conf; $SYNC --gitignore --delete s d; test -e d/sub/build/own -a ! -e d/a.conf")
			b.exits(1, "head -c -1 s/.git/index > cut; mv cut s/.git/index; $SYNC --gitignore s d").has("index.*damaged")
		})
	}
}
