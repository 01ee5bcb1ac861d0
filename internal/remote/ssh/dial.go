// Package ssh makes a wire.Link to another machine with the system's ssh, and is
// the far end of that too. It finds a ringsync there or uploads this one, and adds
// channels when one cannot fill a long link.
package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"ringsync/internal/model/release"
	"ringsync/internal/model/text"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
)

// Options say how a host is reached.
type Options struct {
	request.Login
	BytesPerSecond int64
	// Note takes lines for the user, ssh's own among them, from any goroutine. They are safe to print.
	Note func(line string)
}

// These are the failures of a login that may pass.
var (
	ErrNoAnswer = errors.New("no answer came")
	ErrNoLogin  = errors.New("could not log in")
)

// dialer is a login that is under way.
type dialer struct {
	name    string
	build   string // this end's
	opts    *Options
	process *process
	heard   bool // anything that was meant for us
}

// Dial logs in, and returns once a ringsync at the far end has answered.
func Dial(ctx context.Context, host request.Host, opts Options) (*Connection, error) {
	secret, err := newSecret()
	if err != nil {
		return nil, err
	}
	build, err := ownBuild(ctx)
	if err != nil {
		return nil, err
	}
	reach, far := findCommands(ctx, opts.Command, host), farCommand(ctx, &opts, build)
	c := &Connection{tempDir: reach.tempDir, secret: secret}
	if reach.join != nil {
		c.joinCommand = slices.Concat(reach.join, []string{far})
	}
	d := &dialer{name: text.Quote(host.Name), build: build, opts: &opts}
	d.process, err = startProcess(slices.Concat(reach.login, []string{far}), func(line string) {
		if isRefusedChannel := strings.HasPrefix(line, "channel ") && strings.Contains(line, ": open failed: "); !isRefusedChannel || !c.growing.Load() {
			opts.Note(text.Error(errors.New(strings.ReplaceAll(line, "\t", " "))))
		}
	})
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("%s cannot be reached: %w", d.name, err)
	}
	c.processes = []*process{d.process}

	forget := context.AfterFunc(ctx, d.process.closePipes)
	err = d.greet(ctx)
	forget()
	if err != nil || ctx.Err() != nil {
		c.abandon()
		return nil, cmp.Or(ctx.Err(), err)
	}
	asked := start{opts.Timeout, opts.BytesPerSecond, secret}
	_, _ = io.WriteString(d.process.in, asked.String()+"\n") // the link notices a failure
	c.open(asked.options(opts.Timeout))
	return c, nil
}

func (d *dialer) greet(ctx context.Context) error {
	switch word, rest, err := d.hear(); word {
	case "protocol":
		return d.agree(rest)
	case "missing":
		return d.upload(ctx, rest)
	default:
		return d.explain(err)
	}
}

func (d *dialer) hear() (word, rest string, err error) {
	timeout := d.opts.FirstTimeout
	if d.heard {
		timeout = d.opts.Timeout
	}
	_ = d.process.out.SetReadDeadline(deadline(timeout))
	defer func() { _ = d.process.out.SetReadDeadline(time.Time{}) }()
	word, rest, err = readMarked(d.process.lines)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return "", "", fmt.Errorf("%w in %v", ErrNoAnswer, timeout)
	}
	d.heard = true
	if strings.HasSuffix(word+rest, "\r") {
		return "", "", errors.New("the connection has a terminal, which would damage the data; leave out ssh's -t")
	}
	return word, rest, err
}

func deadline(timeout time.Duration) time.Time {
	if timeout == 0 {
		return time.Time{}
	}
	return time.Now().Add(timeout)
}

// agree refuses a far end of another build. It is one that no upload can replace.
func (d *dialer) agree(greeting string) error {
	var version int
	var build string
	found := "another release"
	switch words, _ := fmt.Sscan(greeting, &version, new(int), &build); {
	case words == 0:
		return d.explain(nil)
	case version == Version && build == d.build:
		return nil
	case version < Version:
		found = "an earlier release"
	case build != "":
		found = text.Quote(build)
	}
	mend := "install " + d.build + " there, or upgrade the older"
	if !release.IsExact(release.Name()) {
		mend = "copy this binary there, or install one release on both"
	}
	return fmt.Errorf("the ringsync on %s is %s, and this one is %s; they must be the same, so %s", d.name, found, d.build, mend)
}

// explain says why no ringsync answered. ssh has had its own say by then.
func (d *dialer) explain(err error) error {
	const sshFailed = 255
	if err == nil {
		err = wire.Malformed("its greeting is not ringsync's")
	}
	if !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	switch code := d.process.end(time.Second); {
	case code == sshFailed || code < 0:
		return fmt.Errorf("%w to %s", ErrNoLogin, d.name)
	case d.opts.Program != "":
		return fmt.Errorf("on %s, %s ended with exit code %d and did not serve; it must be a ringsync that has the command serve", d.name, text.Quote(d.opts.Program), code)
	default:
		return fmt.Errorf("the login to %s ended with exit code %d, and no ringsync answered; it needs Linux and an account that may run commands, and any forced command must be a working ringsync serve", d.name, code)
	}
}
