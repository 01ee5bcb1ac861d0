package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/google/shlex"
	"github.com/urfave/cli/v2"

	"ringsync/internal/front/wording"
	"ringsync/internal/model/text"
	"ringsync/internal/remote"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/ssh"
)

const defaultTimeout = time.Minute

func remoteFlags() []cli.Flag {
	const category = "With [user@]host:path as an operand:"
	return []cli.Flag{
		valueFlag(category, "rsh", "log in with `COMMAND`, such as 'ssh -p 2222' (default: $RINGSYNC_RSH, or ssh)", "e"),
		valueFlag(category, "remote-path", "run `COMMAND` there as ringsync, such as 'sudo ringsync'"),
		boolFlag(category, "no-upload", "do not put a copy of ringsync on a host that has none"),
		valueFlag(category, "timeout", "give up after `TIME` of silence, such as 30 or 5m; 0 is never (default: 60s)"),
		boolFlag(category, "numeric-ids", "match users and groups by number, not by name"),
	}
}

// ends is a source and a destination, of which one may be on another machine.
type ends struct {
	source, dest string    // as their own machines read them
	host         *ssh.Host // nil if both are here
	pulls        bool      // the source is the far one
}

func readEnds(c *cli.Context) (e ends, err error) {
	args, err := countOperands(c, "SRC", "DST")
	if err != nil {
		return e, err
	}
	sourceHost, source, sourceErr := ssh.Split(args[0])
	destHost, dest, destErr := ssh.Split(args[1])
	if sourceHost != nil && destHost != nil {
		return e, errors.New("SRC and DST are both remote; run ringsync on one of the two machines")
	}
	_, timeoutErr := timeout(c)
	return ends{source, dest, cmp.Or(sourceHost, destHost), sourceHost != nil}, cmp.Or(sourceErr, destErr, timeoutErr)
}

// here returns the source and the destination, with an empty string for a far one.
func (e ends) here() (source, dest string) {
	switch {
	case e.host == nil:
		return e.source, e.dest
	case e.pulls:
		return "", e.dest
	}
	return e.source, ""
}

func (e ends) task(c *cli.Context, chosen *selection) protocol.Task {
	return protocol.Task{Pull: e.pulls, Source: e.source, Dest: e.dest, Host: e.host.Spelled, Selection: chosen.asData, NumericIDs: c.Bool("numeric-ids")}
}

// onHost reads a flag's path that may have the host in front, as the far operand has.
func (e ends) onHost(path string) (rest string, isFar bool) {
	if host, rest, err := ssh.Split(path); err == nil && host != nil && host.Name == e.host.Name && (host.User == "" || host.User == e.host.User) {
		return rest, true
	}
	return path, false
}

func timeout(c *cli.Context) (time.Duration, error) {
	given := c.String("timeout")
	if given == "" {
		return defaultTimeout, nil
	}
	spelled := given
	if _, err := strconv.ParseFloat(given, 64); err == nil {
		spelled += "s"
	}
	limit, err := time.ParseDuration(spelled)
	if err != nil || limit != 0 && limit < ssh.ShortestTimeout {
		return 0, fmt.Errorf("--timeout %s: expected 0, or a time from %v up, such as 30 or 5m", text.Quote(given), ssh.ShortestTimeout)
	}
	return limit, nil
}

// newClient does not log in yet.
func (e ends) newClient(c *cli.Context, term *terminal, bytesPerSecond int64) (*remote.Client, error) {
	rsh := cmp.Or(c.String("rsh"), os.Getenv("RINGSYNC_RSH"), "ssh")
	command, err := shlex.Split(rsh)
	if err != nil || len(command) == 0 {
		return nil, fmt.Errorf("--rsh %s: expected a command, with each quote closed", text.Quote(rsh))
	}
	opts := ssh.Options{Command: command, Program: c.String("remote-path"), NoUpload: c.Bool("no-upload"), BytesPerSecond: bytesPerSecond, Note: term.note}
	opts.Timeout, _ = timeout(c) // it has been checked
	if c.IsSet("timeout") || !mayBePrompted() {
		opts.LoginTimeout = opts.Timeout
	}
	return &remote.Client{Name: text.Quote(e.host.Name), Dial: func(ctx context.Context) (remote.Connection, error) {
		term.login.Lock()
		defer term.login.Unlock()
		term.setLoggingIn(true)
		defer term.setLoggingIn(false)
		return ssh.Dial(ctx, e.host, opts)
	}}, nil
}

// mayBePrompted reports a terminal on which ssh could be waiting for a password.
func mayBePrompted() bool {
	tty, err := os.Open("/dev/tty")
	if err == nil {
		_ = tty.Close()
	}
	return err == nil
}

// remoteOutcome turns what ended a task into the command's error.
func remoteOutcome(c *cli.Context, term *terminal, result protocol.Result) error {
	err := wording.Error(result.Err)
	if _, lost := errors.AsType[*remote.LostError](err); lost && c.Command.Name == "sync" && !c.Bool("dry-run") {
		err = fmt.Errorf("%w; finished files are in place, and running again does the rest", err)
	}
	return term.failedLate(c, result.Began || errors.Is(err, ssh.ErrNoAnswer), err)
}
