package ssh

import (
	"context"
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

// commands is how to reach one host. Each lacks only the far command.
type commands struct {
	login []string
	// join opens another channel of the login, and can never log in itself. It is nil if that is not possible.
	join    []string
	tempDir string // of the control socket, if that is ours
}

// findCommands calls any program but OpenSSH as rsync would, and gives it one channel.
func findCommands(ctx context.Context, program []string, host request.Host) (c commands) {
	var account []string
	if host.User != "" {
		account = []string{"-l", host.User}
	}
	socket, isOpenSSH := configuredSocket(ctx, slices.Concat(program, account), host.Name)
	if !isOpenSSH {
		return commands{login: slices.Concat(program, account, []string{host.Name})}
	}
	options := []string{"-T", "-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none"}
	if socket == "" {
		socket, c.tempDir = ownSocket()
		if socket != "" {
			options = append(options, "-o", "ControlMaster=yes", "-o", "ControlPersist=no", "-o", "ControlPath="+socket)
		}
	}
	c.login = slices.Concat(program, account, options, []string{"--", host.Name})
	if socket != "" {
		c.join = []string{program[0], "-F", os.DevNull, "-S", strings.ReplaceAll(socket, "%", "%%"), "-o", "ProxyCommand=false", "-T", "--", host.Name}
	}
	return c
}

// configuredSocket returns the user's own control socket, through which there may be no need to log in at all.
func configuredSocket(ctx context.Context, program []string, host string) (socket string, isOpenSSH bool) {
	if filepath.Base(program[0]) != "ssh" {
		return "", false
	}
	settings, err := exec.CommandContext(ctx, program[0], slices.Concat(program[1:], []string{"-G", "--", host})...).Output()
	for line := range strings.Lines(string(settings)) {
		switch name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); name {
		case "controlmaster":
			isOpenSSH = err == nil
		case "controlpath":
			socket = value
		}
	}
	return socket, isOpenSSH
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
