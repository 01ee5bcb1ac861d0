package ssh

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"ringsync/internal/model/release"
	"ringsync/internal/model/text"
	"ringsync/internal/remote/wire"
)

// script is the far command, unless the user names one. It runs a ringsync that can
// serve. If there is none, it says so, and can take one through its standard input.
//
// Any login shell must pass it on to sh unchanged, fish and tcsh too. So it
// is one line in single quotes, with no backslash and no exclamation mark.
const script = `
	dir=${XDG_CACHE_HOME:-$HOME/.cache}/ringsync/{hash}; new=$dir/$$.ringsync;
	for program in "$dir/ringsync" ringsync; do
		"$program" serve --check {build} </dev/null >/dev/null 2>&1 && exec "$program" serve;
	done;
	echo; echo ringsync-missing $(uname -sm);
	read wish && [ "$wish" = upload ] || exit 1;
	fail() { rm -f "$new"; rmdir "$dir" 2>/dev/null; echo ringsync-$1 "$dir"; exit 1; };
	trap "fail unwritable" HUP INT TERM;
	(umask 077; mkdir -p "$dir" && : >"$new") || fail unwritable;
	echo ringsync-ready "$dir";
	head -c {size} >"$new" && chmod 700 "$new" || fail unwritable;
	"$new" serve --check {build}:{hash} </dev/null >&2 || fail unrunnable;
	mv -f "$new" "$dir/ringsync" || fail unwritable;
	exec "$dir/ringsync" serve`

func farCommand(ctx context.Context, opts *Options, build string) string {
	if opts.Program != "" {
		return opts.Program + " serve"
	}
	hash, size, _ := hashOwnBinary(ctx) // if it cannot be read, an upload says so
	filled := strings.NewReplacer("{hash}", hash, "{size}", strconv.FormatInt(size, 10), "{build}", checkWord(build)).Replace(script)
	return "sh -c '" + strings.Join(strings.Fields(filled), " ") + "'"
}

// upload answers a far end that has no ringsync. system is what uname says there.
func (d *dialer) upload(ctx context.Context, system string) error {
	ours := "Linux " + map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	switch {
	case !strings.HasPrefix(system, "Linux "):
		return fmt.Errorf("%s runs %s, and ringsync needs Linux at both ends; use rsync, or mount it", d.name, text.Quote(system))
	case d.opts.NoUpload:
		return d.mustInstall(system, "--no-upload forbids sending this one")
	case system != ours:
		return d.mustInstall(system, "this one is built for "+ours)
	}
	binary, err := os.Open(ownBinary)
	if err != nil {
		return d.mustInstall(system, "this one cannot be read: "+err.Error())
	}
	defer binary.Close()

	_, _ = io.WriteString(d.process.in, "upload\n") // if that fails, so does reading
	word, dir, err := d.hear()
	if word == "ready" {
		d.sendBinary(ctx, binary)
		var rest string
		word, rest, err = d.hear()
		if word == "protocol" {
			d.opts.Note(fmt.Sprintf("ringsync: %s had no ringsync that can serve, so this one was uploaded to %s; --no-upload forbids that", d.name, text.Quote(dir)))
			return d.agree(rest)
		}
	}
	switch word {
	case "unwritable":
		return d.mustInstall(system, "this one cannot be written to "+text.Quote(dir))
	case "unrunnable":
		return d.mustInstall(system, "this one does not run from "+text.Quote(dir)+" (is that mounted noexec, or was this one not built with CGO_ENABLED=0?)")
	}
	return d.explain(err)
}

// sendBinary leaves it to the far end to say what went wrong.
func (d *dialer) sendBinary(ctx context.Context, binary io.Reader) {
	limit, piece := wire.NewLimit(d.opts.BytesPerSecond), make([]byte, 16<<10)
	for {
		n, err := binary.Read(piece)
		if err != nil {
			return
		}
		if _, err := limit.Write(ctx, patientWriter{d.process.in, d.opts.Timeout}, piece[:n]); err != nil {
			return
		}
	}
}

// patientWriter gives each write its own deadline.
type patientWriter struct {
	pipe    *os.File
	timeout time.Duration
}

func (w patientWriter) Write(data []byte) (int, error) {
	_ = w.pipe.SetWriteDeadline(deadline(w.timeout))
	defer func() { _ = w.pipe.SetWriteDeadline(time.Time{}) }()
	return w.pipe.Write(data)
}

func (d *dialer) mustInstall(system, why string) error {
	return fmt.Errorf("%s has no ringsync that can serve, and %s; install ringsync for %s there, in version %s, on the PATH of its ssh sessions, or name it with --remote-path",
		d.name, why, text.Quote(system), release.Name())
}
