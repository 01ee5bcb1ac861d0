package e2e

import (
	"runtime"
	"strings"
	"syscall"
	"testing"

	"ringsync/internal/bench/sshlab"
	"ringsync/internal/test/testenv"
)

// bareHost makes a source, and in "bin" the PATH of a host that has no ringsync. Without id, no temporary directory is tried.
const bareHost = "mkdir s bin; echo 1 > s/f; for tool in sh uname mkdir rmdir head chmod mv rm; do ln -s $(command -v $tool) bin; done"

func (b *box) withBareHost() sshBox {
	b.asSelf().sh(bareHost)
	return b.withSSH(sshlab.Options{Env: []string{"PATH=" + b.path("bin")}})
}

// fake puts a script on the bare host's PATH.
func fake(name, script string) string {
	return "rm -f bin/" + name + `; printf '#!/bin/sh\n%s\n' '` + script + "' > bin/" + name + "; chmod +x bin/" + name
}

// otherMachine is what uname says of the processor that this is not.
func otherMachine() string {
	return map[string]string{"amd64": "aarch64", "arm64": "x86_64"}[runtime.GOARCH]
}

func TestSSHUploadsOnce(t *testing.T) {
	forVariants(t, []string{"none", "old"}, func(local *box, installed string) {
		b := local.withBareHost()
		if installed == "old" {
			b.sh(fake("ringsync", "echo unknown command $1 >&2; exit 2"))
		}
		b.sh("$SYNC s $FAR/d").has(`\Aringsync: .*uploaded to ` + b.path("cache/ringsync/") + `.*\nsynced 1 files.*\n\z`)
		b.expectLogins(1)
		b.sh("cmp cache/ringsync/*/ringsync $(command -v ringsync); find cache -type f | wc -l; find cache -perm /077").has(`\A1\n\z`)
		b.untouched("cache", func() { b.sh("$SYNC --no-upload $FAR/d back").has(`\Asynced 1 files.*\n\z`) })
		b.expectCopy("s", "back")
	})
}

func TestSSHUploadThatCannotWork(t *testing.T) {
	t.Parallel()
	const install = ".*install ringsync for .?Linux "
	for name, c := range map[string]struct{ setup, flags, message string }{
		"forbidden":    {"", "--no-upload", "--no-upload forbids" + install},
		"unwritable":   {": > cache", "", "cannot be run from .*cache" + install},
		"noexec":       {"", "", "cannot be run from .*noexec" + install},
		"full":         {"", "", "cannot be run from .*full" + install},
		"architecture": {fake("uname", "echo Linux "+otherMachine()), "", "none here for .* run: GOARCH=a.*64 go build -o '/.*/ringsync-linux-a.*64' \\.$"},
		"sudo":         {fake("sudo", "echo sudo: a password is required >&2; exit 1"), "--sudo", "password is required\n.*--sudo needs"},
		"system":       {fake("uname", "echo Darwin arm64"), "", "Darwin arm64.*needs Linux"},
		"named":        {"", "--remote-path ringsync", "exit code 127.*it must be a ringsync"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t).withBareHost()
			if options := map[string]string{"noexec": "noexec", "full": "size=64k"}[name]; options != "" {
				testenv.Mount(t, b.path("cache"), "-t", "tmpfs", "-o", options, "tmpfs")
			}
			b.sh(c.setup)
			b.exits(2, "$SYNC s $FAR/d "+c.flags).has(c.message)
			b.sh("test ! -e d; find . -type f -name '*ringsync'").lacks(".")
			b.awaitNoFarProcess()
		})
	}
}

func TestPipeThatClosesDuringTheUpload(t *testing.T) {
	b := parallelBox(t)
	b.sh(bareHost + `; cat > rsh <<'END'
echo >> logins; bare="env PATH=$PWD/bin XDG_CACHE_HOME=$PWD/cache /bin/sh -c"
test $(wc -l < logins) -lt 3 || exec $bare "$2"
echo "ringsync-missing $(uname -sm)"; read knock; read wish; exit 255
END`)
	b.exits(2, "$SYNC -e 'sh rsh' --retries 0 s far:d").has("closed while ringsync was being uploaded")
	b.sh("$SYNC -e 'sh rsh' s far:d").count("uploaded to", 1)
	b.expectCopy("s", "d")
}

func TestSSHNoisyShell(t *testing.T) {
	t.Parallel()
	const noisy = `echo Welcome; echo ringsync-is-great; echo no mail >&2; printf 'no newline'; eval "$SSH_ORIGINAL_COMMAND"`
	b := newBox(t).withSSH(sshlab.Options{ForcedCommand: noisy})
	b.sh("mkdir s; echo 1 > s/f; $SYNC s $FAR/d; $SYNC $FAR/d back").count("^synced 1 files", 2).count("^no mail$", 2).lacks("Welcome|great|newline")
	b.expectCopy("s", "back")
}

func TestPipeToOtherLoginShells(t *testing.T) {
	forVariants(t, []string{"fish --no-config", "tcsh -f", "zsh -f"}, func(b *box, shell string) {
		name, flag, _ := strings.Cut(shell, " ")
		testenv.NeedTools(b, name)
		b.sh(bareHost + "; mkdir 'my home'")
		b.sh(`export LOGIN_SHELL="$(command -v `+name+`) `+flag+`"; unset XDG_CACHE_HOME
			export RINGSYNC_RSH="env PATH=$PWD/bin 'HOME=$PWD/my home' $(command -v pipe-rsh)"
			$SYNC s me@far:d; $SYNC far:d back; test -x 'my home'/.cache/ringsync/*/ringsync`).count("uploaded", 1).count("^synced 1 files", 2)
		b.expectCopy("s", "back")
	})
}

// pipeToBareHost reaches a host whose home and TMPDIR are "home" and "tmp". Its sudo keeps them, and the PATH.
func (b *box) pipeToBareHost() *box {
	b = b.asRoot()
	b.sh(bareHost + "; chmod 755 .; chmod +t ..; mkdir home tmp; chmod 1777 tmp; for tool in id ls readlink; do ln -s $(command -v $tool) bin; done")
	b.sh(fake("sudo", `shift 2; exec "$@"`))
	b.env = []string{"RINGSYNC_RSH=env -u XDG_CACHE_HOME PATH=" + b.path("bin") + " HOME=" + b.path("home") + " TMPDIR=" + b.path("tmp") + ` sh -c 'eval "$1"'`}
	return b
}

func TestPipeUploadsBesideAnUnusableHome(t *testing.T) {
	forVariants(t, []string{"ro", "noexec", "size=64k"}, func(b *box, options string) {
		b = b.pipeToBareHost()
		testenv.Mount(b, b.path("home"), "-t", "tmpfs", "-o", options, "tmpfs")
		b.sh("$SYNC s far:d; $SYNC far:d back").count("uploaded to "+b.path("tmp/ringsync-0-"), 1).count("^synced 1 files", 2)
		b.sh("find tmp/* -perm /077; find home -type f -name '*ringsync'").lacks(".")
		b.expectCopy("s", "back")
	})
}

func TestPipeWithSudoRunsNothingThatOthersCanReplace(t *testing.T) {
	t.Parallel()
	b := newBox(t).pipeToBareHost()
	b.sh("$SYNC --sudo s far:d; $SYNC --sudo s far:d").count("uploaded to "+b.path("home/.cache/ringsync/"), 1)
	b.sh(fake("ringsync", ": > ran; exit 1") + "; cat bin/ringsync > $(echo home/.cache/ringsync/*)/ringsync; chown nobody bin")
	for _, exposed := range []string{"chown nobody home", "chown 0 home; chmod g+w home/.cache", "chmod g-w home/.cache; chown nobody home/.cache/ringsync/*/*; chmod 1777 home/.cache/ringsync/*"} {
		b.sh(exposed + "; $SYNC --sudo s far:d; test ! -e ran; test -x tmp/ringsync-0-*/ringsync")
	}
	b.sh("chown 0 bin; $SYNC --sudo s far:d; test -e ran")
}

func TestPipeWithSudoChecksANamedProgram(t *testing.T) {
	t.Parallel()
	b := newBox(t).pipeToBareHost()
	b.sh(`mkdir 'o pt'; printf '#!/bin/sh\n: > ran; exec %s "$@"' $(command -v ringsync) > 'o pt/rs'; chmod 755 'o pt/rs'; ln -s '../o pt/rs' bin/rs`)
	for _, exposed := range []string{"chown nobody o*/rs", "chown 0 o*/rs; chmod g+w o*/rs", "chmod g-w o*/rs; chown nobody o*"} {
		b.exits(2, exposed+"; $SYNC --sudo --remote-path rs s far:d").has("other than root could replace .*o pt/rs")
	}
	b.exits(2, "$SYNC --sudo --remote-path 'sh bin/rs' s far:d").has("must name one program")
	b.exits(2, "$SYNC --sudo --remote-path /no/such s far:d").has("must name one program")
	b.sh(`test ! -e ran; chown 0 o*; $SYNC --sudo --remote-path rs s far:d; $SYNC --sudo --remote-path "'$PWD/o pt/rs'" far:d back`)
	b.expectCopy("s", "back")
}

func TestPipeToHostWithoutProc(t *testing.T) {
	t.Parallel()
	testenv.NeedTools(t, "git", "unshare")
	b := newBox(t).asRoot()
	b.sh(`mkdir -p s/sub jail; git init -q --template= s; echo 1 > s/sub/f; echo 2 > s/sub/g; echo /sub/g > s/.gitignore
		printf '#!/bin/sh\nmount -t tmpfs none /proc && eval "${FORCED:-$2}"' > rsh; export RINGSYNC_RSH='unshare -m sh rsh'
		$SYNC --verify s far:d; $SYNC --gitignore far:d/sub back; test -f back/f -a ! -e back/g
		FORCED='ringsync serve --root jail' $SYNC s far:d
		$SYNC s far:s/in || test $? = 2; test ! -e s/in`)
	b.expectCopy("s", "jail/d")
}

func TestSSHLeavesTheUsersMasterAlone(t *testing.T) {
	t.Parallel()
	b := newBox(t).withSSH(sshlab.Options{})
	const shared = `mkdir -p s; echo 1 > s/f; RINGSYNC_RSH="$RINGSYNC_RSH -o ControlMaster=auto -S master"; `
	watch := b.start("sh -c '" + shared + "exec ringsync watch s $FAR/d > log'")
	await(t, "the first round", func() bool { return b.command("grep -q synced log").Run() == nil })
	b.sh("test ! -e master") // or the user's sessions would end with the watch
	testenv.Check(t, watch.Process.Signal(syscall.SIGTERM))
	_ = watch.Wait()

	b.sh(shared + `RINGSYNC_RSH="$RINGSYNC_RSH -o ControlPersist=60"; $SYNC s $FAR/d; $SYNC s $FAR/d`)
	b.expectLogins(2)
	b.sh(shared + `pid=$(ssh -F /dev/null -S master -O check far 2>&1 | tr -dc 0-9); kill -KILL $pid; test -S master; $SYNC s $FAR/d2`).has(`\Asynced 1 files.*\n\z`)
	b.expectLogins(3)
}
