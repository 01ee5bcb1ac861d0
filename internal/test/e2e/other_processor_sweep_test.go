//go:build sweep

package e2e

import (
	"testing"

	"ringsync/internal/test/testenv"
)

// emulatedHost stands in for ssh. It has each uploaded ringsync run by qemu, which needs no handler in the kernel.
const emulatedHost = `unset XDG_CACHE_HOME; export PATH=$PWD/bin HOME=$PWD/home
eval "$(printf %s "$2" | "$SED" -E "s,\"[^\" ]*\" serve,$QEMU &,g")"`

func TestUploadToAnotherProcessor(t *testing.T) {
	t.Parallel()
	qemu := "qemu-" + otherMachine()
	testenv.NeedTools(t, "go", qemu)
	b := newBox(t).asSelf()
	b.sh(bareHost + "; " + fake("uname", "echo Linux "+otherMachine()) + "; mkdir home own; seq 400000 > s/big; ln s/f s/hard; ln -s f s/link")
	b.env = []string{"HOST=" + emulatedHost, `RINGSYNC_RSH=sh -c 'eval "$HOST"' rsh`}
	tools := "export SED=$(command -v sed) QEMU=$(command -v " + qemu + "); "
	inSource := func(command string) { // with no time limit, since the build cache may be empty
		testenv.Run(t, "sh", "-ec", `cd ../../..; export GOFLAGS="$GOFLAGS -buildvcs=false"; `+command)
	}
	inSource("go build -o " + b.path("own/ringsync") + " .")
	b.exits(2, tools+"own/ringsync sync s far:d 2> err")
	inSource(b.sh("sed 's/.* run: //' err").has("^GOARCH=").text)
	b.sh(tools+`own/ringsync sync --verify s far:d; echo more >> s/big; own/ringsync sync s far:d
		own/ringsync verify s far:d; own/ringsync sync far:d back; cmp own/ringsync-linux-* home/.cache/ringsync/*/ringsync`).count("uploaded", 1)
	b.expectCopy("s", "back")
}
