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
	"strconv"
	"strings"
	"sync/atomic"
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

// ErrRefused comes with ErrNoLogin where trying again cannot help.
var ErrRefused = errors.New("the key, the password or the host's key was refused")

// dialer is a login that is under way.
type dialer struct {
	name    string
	opts    Options
	process *process
	// borrows says that this goes through a connection of the user's.
	borrows    bool
	heard      bool        // anything that was meant for us
	said       string      // the last that came instead
	noCommands atomic.Bool // the server has refused to run any
	refused    atomic.Bool
	served     atomic.Bool // a ringsync has answered
}

// Dial logs in, and returns once a ringsync at the far end has answered. An upload that is cut
// short starts from nothing again, so each such try counts as one that gained nothing.
func Dial(ctx context.Context, host request.Host, opts Options) (*Connection, error) {
	for tries := 0; ; tries++ {
		c, err := logIn(ctx, host, opts)
		if _, isCut := errors.AsType[uploadCut](err); !isCut || tries >= opts.Retries {
			return c, err
		}
	}
}

func logIn(ctx context.Context, host request.Host, opts Options) (*Connection, error) {
	name := text.Quote(host.Name)
	program, err := findClient(ctx, opts.Login, host)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", name, err))
	}
	if program.hasMaster() {
		const patience = 15 * time.Second // no password is asked for, and a master does not know that its link is dead
		d := &dialer{name: name, opts: opts, borrows: true}
		d.opts.FirstTimeout = min(cmp.Or(opts.Timeout, patience), patience)
		if c, err := d.dial(ctx, program.borrowed()); d.heard || !errors.Is(err, ErrNoAnswer) && !errors.Is(err, ErrNoLogin) {
			return c, err
		}
	}
	return (&dialer{name: name, opts: opts}).dial(ctx, program.fresh())
}

func (d *dialer) dial(ctx context.Context, reach commands) (_ *Connection, err error) {
	c, far := &Connection{tempDir: reach.tempDir}, farCommand(d.opts.Login)
	if reach.join != nil {
		c.joinCommand = slices.Concat(reach.join, []string{far})
	}
	if c.secret, err = newSecret(); err == nil {
		d.process, err = startProcess(slices.Concat(reach.login, []string{far}), func(line string) { d.passOn(line, c.growing.Load()) })
	}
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
	d.served.Store(true)
	asked := start{d.opts.Timeout, d.opts.BytesPerSecond, c.secret}
	_, _ = io.WriteString(d.process.in, asked.String()+"\n") // the link notices a failure
	c.open(asked.options(d.opts.Timeout))
	return c, nil
}

// passOn shows a line of ssh's, unless it is about an attempt of ours that may well fail, or a loss that the run reports itself.
func (d *dialer) passOn(line string, addsChannels bool) {
	switch {
	case addsChannels && strings.HasPrefix(line, "channel ") && strings.Contains(line, ": open failed: "):
		return
	case d.borrows && hasAny(line, "Control socket connect(", "kex_exchange_identification: ", " UNKNOWN port 65535"): // the last two are from ProxyCommand=false
		return
	case d.served.Load() && hasAny(line, "client_loop: ", "Connection reset by ", " closed by remote host."):
		return
	case strings.HasPrefix(line, "exec request failed"):
		d.noCommands.Store(true)
	case hasAny(line, "Permission denied (", "Host key verification failed", "Too many authentication failures", "No auth methods could be used"):
		d.refused.Store(true) // the exit code is the same as for a host that is down
	}
	d.opts.Note(text.Error(errors.New(strings.ReplaceAll(line, "\t", " "))))
}

func hasAny(line string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(line, part) })
}

func (d *dialer) greet(ctx context.Context) error {
	_, _ = io.WriteString(d.process.in, knock+"\n") // if that fails, so does reading
	switch word, rest, err := d.hear(d.opts.FirstTimeout); word {
	case "protocol":
		return d.agree(rest)
	case "missing":
		return d.upload(ctx, rest)
	case "unnamed":
		return fmt.Errorf("with --sudo, --remote-path must name one program, with no arguments, and on %s this account finds none at %s", d.name, text.Quote(d.opts.Program))
	case "exposed":
		return fmt.Errorf("on %s, a user other than root could replace %s, so --sudo does not run it; install it where only root can write, or leave out --remote-path", d.name, text.Quote(rest))
	default:
		return d.explain(err)
	}
}

func (d *dialer) hear(timeout time.Duration) (word, rest string, err error) {
	_ = d.process.out.SetReadDeadline(deadline(timeout))
	defer func() { _ = d.process.out.SetReadDeadline(time.Time{}) }()
	if word, rest, err = readMarked(d.process.lines); err != nil {
		if d.said = rest; errors.Is(err, os.ErrDeadlineExceeded) {
			err = fmt.Errorf("%w in %v", ErrNoAnswer, timeout.Round(time.Millisecond))
		}
		return "", "", err
	}
	d.heard = true
	if strings.HasSuffix(word+rest, "\r") {
		return "", "", errors.New("the connection has a terminal, which would damage the data; leave out ssh's -t")
	}
	return word, rest, nil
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
	var build, name string
	found := "another release"
	switch words, _ := fmt.Sscan(greeting, &version, new(int), &build, &name); {
	case words == 0:
		return d.explain(nil)
	case version == Version && build == release.Build():
		return nil
	case version < Version:
		found = "an earlier release"
	case name != "":
		found = text.Quote(name) + " (build " + text.Quote(build) + ")"
	}
	return fmt.Errorf("the ringsync on %s is %s, and this one is %s (build %s); they must be built from the same source, so install this one there, or upgrade the older",
		d.name, found, release.Name(), release.Build())
}

// explain says why no ringsync answered. ssh has had its own say by then.
func (d *dialer) explain(err error) error {
	const sshFailed, sftpServerFailed = 255, 11
	if err == nil {
		err = wire.Malformed("its greeting is not ringsync's")
	}
	var said string
	if d.said != "" {
		said = ", after it said " + strconv.Quote(d.said)
	}
	if !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w%s", d.name, err, said)
	}
	switch code := d.process.end(time.Second); {
	case d.noCommands.Load() || code == sftpServerFailed || strings.Contains(d.said, "sftp connections only"):
		return fmt.Errorf("%s offers this account only SFTP, or no commands at all%s; ringsync must run a program there, so use another account, or mount it with sshfs and sync to the mount", d.name, strings.Replace(said, "after", "as", 1))
	case d.refused.Load() && !d.heard:
		return fmt.Errorf("%w to %s: %w", ErrNoLogin, d.name, ErrRefused)
	case code == sshFailed || code < 0:
		return fmt.Errorf("%w to %s%s", ErrNoLogin, d.name, said)
	case d.opts.Sudo && said == "":
		return fmt.Errorf("on %s, sudo ended with exit code %d, and no ringsync answered; --sudo needs a sudo that asks for no password, and if that allows only an installed ringsync, name it with --remote-path, and by its real path in sudoers", d.name, code)
	case d.opts.Program != "":
		return fmt.Errorf("on %s, %s ended with exit code %d and did not serve%s; it must be a ringsync that has the command serve", d.name, text.Quote(d.opts.Program), code, said)
	default:
		return fmt.Errorf("the login to %s ended with exit code %d, and no ringsync answered%s; it needs Linux and an account that may run commands, and any forced command must be a working ringsync serve", d.name, code, said)
	}
}
