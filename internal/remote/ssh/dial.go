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

	"ringsync/internal/model/text"
	"ringsync/internal/remote/wire"
)

// Options say how a host is reached.
type Options struct {
	// Command is ssh, or what stands for it, with its own arguments.
	Command []string
	// Program, if set, is the far ringsync, as words for the far shell.
	Program  string
	NoUpload bool
	// Timeout is the longest silence, and LoginTimeout the longest wait for the first word; 0 is for ever.
	Timeout, LoginTimeout time.Duration
	BytesPerSecond        int64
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
	opts    *Options
	process *process
	heard   bool // anything that was meant for us
	version int
}

// Dial logs in, and returns once a ringsync at the far end has answered.
func Dial(ctx context.Context, host *Host, opts Options) (*Connection, error) {
	secret, err := newSecret()
	if err != nil {
		return nil, err
	}
	reach, far := findCommands(ctx, opts.Command, host), farCommand(ctx, &opts)
	c := &Connection{tempDir: reach.tempDir, secret: secret}
	if reach.join != nil {
		c.joinCommand = slices.Concat(reach.join, []string{far})
	}
	d := &dialer{name: text.Quote(host.Name), opts: &opts}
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
	asked := start{d.version, opts.Timeout, opts.BytesPerSecond, secret}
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
	timeout := d.opts.LoginTimeout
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

// agree picks the newest version that both ends speak.
func (d *dialer) agree(versions string) error {
	var oldest, newest int
	if _, err := fmt.Sscanf(versions, "%d %d", &oldest, &newest); err != nil {
		return d.explain(nil)
	}
	if d.version = min(newest, Version); d.version < max(oldest, OldestVersion) {
		return fmt.Errorf("the ringsync on %s speaks versions %d to %d of the protocol, and this one %d to %d; upgrade the older", d.name, oldest, newest, OldestVersion, Version)
	}
	return nil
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
