package sshlab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// Find returns the path of sshd, or says which part of OpenSSH is missing.
func Find() (string, error) {
	for _, client := range []string{"ssh", "ssh-keygen"} {
		if _, err := exec.LookPath(client); err != nil {
			return "", errors.New(client + " is not in PATH; install OpenSSH's client (openssh-client on Debian)")
		}
	}
	for _, place := range []string{"sshd", "/usr/sbin/sshd", "/usr/local/sbin/sshd"} {
		if path, err := exec.LookPath(place); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", errors.New("sshd is neither in PATH nor in /usr/sbin; install OpenSSH's server (openssh-server on Debian)")
}

// run returns what a program printed. If it fails, so does the error.
func run(ctx context.Context, program string, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	printed := strings.TrimSpace(string(out))
	if err != nil {
		return printed, fmt.Errorf("%s: %w: %s", program, err, printed)
	}
	return printed, nil
}

// currentUser returns our account's name, if sshd can run commands for it.
func currentUser(ctx context.Context) (string, error) {
	uid := strconv.Itoa(os.Geteuid())
	entry, err := run(ctx, "getent", "passwd", uid)
	if err != nil {
		return "", fmt.Errorf("sshd needs an account for user %s: %w", uid, err)
	}
	name, _, _ := strings.Cut(entry, ":")
	shell := entry[strings.LastIndex(entry, ":")+1:]
	if base := filepath.Base(shell); base == "nologin" || base == "false" {
		return "", fmt.Errorf("sshd cannot run commands for %s, whose shell is %s", name, shell)
	}
	return name, nil
}

// checkConfig has sshd say now what it would otherwise say at each login.
func checkConfig(ctx context.Context, sshd, config string) error {
	// Root's sshd confines itself to this empty directory, which its service
	// makes at boot. No option moves it, and a mount namespace that supplied it
	// would show sessions other mounts than the client sees.
	const jail = "/run/sshd"
	complaint, err := run(ctx, sshd, "-t", "-f", config)
	if err != nil && strings.HasSuffix(complaint, "Missing privilege separation directory: "+jail) {
		if err = os.MkdirAll(jail, 0o755); err == nil {
			_, err = run(ctx, sshd, "-t", "-f", config)
		}
	}
	return err
}
