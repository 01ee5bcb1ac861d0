package e2e

import (
	"strings"
	"testing"

	"ringsync/internal/bench/sshlab"
	"ringsync/internal/test/testenv"
)

// bareHost makes a source, and in "bin" the PATH of a host that has no ringsync.
const bareHost = "mkdir s bin; echo 1 > s/f; for tool in sh uname mkdir rmdir head chmod mv rm; do ln -s $(command -v $tool) bin; done"

func (b *box) withBareHost() sshBox {
	b.asSelf().sh(bareHost)
	return b.withSSH(sshlab.Options{Env: []string{"PATH=" + b.path("bin")}})
}

// fake puts a script on the bare host's PATH.
func fake(name, script string) string {
	return "rm -f bin/" + name + `; printf '#!/bin/sh\n%s\n' '` + script + "' > bin/" + name + "; chmod +x bin/" + name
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
		"unwritable":   {": > cache", "", "cannot be written to .*cache" + install},
		"noexec":       {"", "", "does not run from .*noexec" + install},
		"full":         {"", "", "cannot be written to .*cache" + install},
		"architecture": {fake("uname", "echo Linux riscv64"), "", "built for Linux" + install + "riscv64"},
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
