package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"ringsync/internal/model/release"
	"ringsync/internal/model/text"
	"ringsync/internal/remote/wire"
)

// upload answers a far end that has no ringsync. system is what uname says there.
func (d *dialer) upload(ctx context.Context, system string) error {
	arch := map[string]string{"Linux x86_64": "amd64", "Linux aarch64": "arm64"}[system]
	switch {
	case !strings.HasPrefix(system, "Linux "):
		return fmt.Errorf("%s runs %s, and ringsync needs Linux at both ends; use rsync, or mount it", d.name, text.Quote(system))
	case arch == "":
		return fmt.Errorf("%s runs %s, and ringsync needs amd64 or arm64 at both ends; use rsync, or mount it", d.name, text.Quote(system))
	case d.opts.NoUpload:
		return d.mustInstall(system, "--no-upload forbids sending this one")
	}
	path, exists := binaryFor(arch)
	if !exists {
		return fmt.Errorf("%s has no ringsync that can serve, and there is none here for %s to upload; %s", d.name, arch, howToBuild(arch, path))
	}
	hash, size, err := hashBinary(ctx, path)
	if err != nil {
		return d.mustInstall(system, text.Quote(path)+" cannot be read: "+err.Error())
	}

	_, _ = fmt.Fprintf(d.process.in, "upload %d %s\n", size, hash) // if that fails, so does reading
	var dir string
	word, rest, err := d.hear(d.opts.Timeout)
	for tries := 0; word == "ready" && tries < mostPlaces; tries++ {
		dir = rest
		began, patience := time.Now(), d.opts.Timeout
		if d.sendBinary(ctx, path) && patience != 0 {
			patience += time.Since(began) // the pipe and ssh still hold a few MiB, which is less than has crossed
		}
		word, rest, err = d.hear(patience)
	}
	switch {
	case word == "protocol":
		d.opts.Note(fmt.Sprintf("ringsync: %s had no ringsync that can serve, so one was uploaded to %s; --no-upload forbids that", d.name, text.Quote(dir)))
		return d.agree(rest)
	case word == "nowhere":
		return d.mustInstall(system, "this one cannot be run from "+text.Quote(rest)+" or from a temporary directory (each is unwritable, full, mounted noexec, or open to other users)")
	case word == "unrunnable" && path != ownBinary:
		return fmt.Errorf("%s does not serve on %s, and may be left from another version; %s", text.Quote(path), d.name, howToBuild(arch, path))
	case word == "unrunnable":
		return d.mustInstall(system, "this one does not run there")
	}
	if err = d.explain(err); errors.Is(err, ErrNoLogin) {
		return uploadCut{d.name}
	}
	return err
}

// uploadCut may pass, as a failed login may.
type uploadCut struct{ host string }

func (uploadCut) Unwrap() error { return ErrNoLogin }

func (e uploadCut) Error() string {
	return e.host + ": the connection closed while ringsync was being uploaded; that is needed only once, so use a steadier link for it, or install ringsync there"
}

// sendBinary reports whether all was sent. It leaves it to the far end to say what went wrong.
func (d *dialer) sendBinary(ctx context.Context, path string) bool {
	binary, err := os.Open(path)
	if err != nil {
		_ = d.process.in.Close()
		return false
	}
	defer binary.Close()
	limit, piece := wire.NewLimit(d.opts.BytesPerSecond), make([]byte, 16<<10)
	for {
		n, err := binary.Read(piece)
		if err != nil {
			return err == io.EOF
		}
		if _, err := limit.Write(ctx, patientWriter{d.process.in, d.opts.Timeout}, piece[:n]); err != nil {
			return false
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
