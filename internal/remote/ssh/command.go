package ssh

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
)

// commands is one way to reach a host. Each lacks only the far command.
type commands struct {
	login []string
	// join opens another channel of the login, and can never log in itself. It is nil if that is not possible.
	join    []string
	tempDir string // of the control socket, if that is ours
}

// client is the user's ssh, set up for one host.
type client struct {
	program   []string // with the account
	host      string
	isOpenSSH bool
	// socket is the user's ControlPath, if there is one.
	socket string
	// persists says that a master there goes on in the background, so it does not end with our ssh.
	persists bool
}

// findClient asks OpenSSH for its settings. That runs the user's "Match exec" commands, so it may take any time.
func findClient(ctx context.Context, login request.Login, host request.Host) (client, error) {
	c := client{program: login.Command, host: host.Name}
	if host.User != "" {
		c.program = slices.Concat(c.program, []string{"-l", host.User})
	}
	if filepath.Base(c.program[0]) != "ssh" {
		return c, nil
	}
	if login.FirstTimeout != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, login.FirstTimeout, fmt.Errorf("%w in %v", ErrNoAnswer, login.FirstTimeout))
		defer cancel()
	}
	ask := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, c.program[0], args...)
		cmd.WaitDelay = orphansDelay
		return cmd
	}
	if version, _ := ask("-V").CombinedOutput(); !bytes.Contains(version, []byte("OpenSSH")) { // Dropbear would pass over -G, and log in
		return c, context.Cause(ctx)
	}
	printed, _ := ask(slices.Concat(c.program[1:], []string{"-G", "--", c.host})...).Output()
	settings := map[string]string{}
	for line := range strings.Lines(string(printed)) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		settings[name] = value
	}
	c.isOpenSSH, c.socket = settings["controlmaster"] != "", settings["controlpath"]
	c.persists = c.socket != "" && settings["controlmaster"] != "false" && settings["controlpersist"] != "no"
	return c, context.Cause(ctx)
}

// hasMaster reports a connection of the user's own, which may be dead.
func (c client) hasMaster() bool {
	_, err := os.Stat(c.socket)
	return err == nil
}

// borrowed goes through the user's connection, and neither logs in nor takes its place.
func (c client) borrowed() commands {
	return c.through(c.socket, []string{"-o", "ControlMaster=no"}, "-o", "ProxyCommand=false")
}

// fresh logs in. Our ssh is ended with the run, so the user's sessions must never come to depend on it.
// Any program but OpenSSH is called as rsync would, and has one channel.
func (c client) fresh() commands {
	switch {
	case !c.isOpenSSH:
		return commands{login: slices.Concat(c.program, []string{c.host})}
	case c.persists && !c.hasMaster():
		return c.through(c.socket, nil)
	}
	socket, dir := ownSocket()
	reach := c.through(socket, []string{"-o", "ControlMaster=yes", "-o", "ControlPersist=no"})
	reach.tempDir = dir
	return reach
}

// through puts options before and after the user's own. ssh takes the first value of an -o, and the last of -S.
func (c client) through(socket string, before []string, after ...string) (reach commands) {
	end := []string{"-S", cmp.Or(strings.ReplaceAll(socket, "%", "%%"), "none"), "-T", "--", c.host}
	reach.login = slices.Concat(c.program[:1], before, c.program[1:], after, []string{"-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none"}, end)
	if socket != "" {
		reach.join = slices.Concat(c.program[:1], []string{"-F", os.DevNull, "-o", "ProxyCommand=false"}, end)
	}
	return reach
}

// ownSocket returns nothing if there is no place whose path ssh would accept.
func ownSocket() (socket, dir string) {
	usable := regexp.MustCompile(`^/[-\w./]{1,60}$`) // a socket's path is short, and ssh adds to it
	for _, parent := range []string{os.Getenv("XDG_RUNTIME_DIR"), os.TempDir(), "/tmp"} {
		if !usable.MatchString(parent) || !holdsSockets(parent) {
			continue
		}
		if dir, err := os.MkdirTemp(parent, mark); err == nil {
			return dir + "/ssh", dir
		}
	}
	return "", ""
}

// holdsSockets is false where ssh would fail for want of sockets or hard links.
func holdsSockets(dir string) bool {
	fd, err := fsx.OpenRoot(dir)
	if err != nil {
		return false
	}
	defer fsx.Close(fd)
	kind := fsx.FilesystemOf(fd)
	return kind.IsNative() || kind == unix.OVERLAYFS_SUPER_MAGIC
}
