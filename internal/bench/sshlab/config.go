package sshlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// StrictModes is off because it refuses keys below /tmp.
const serverConfig = `HostKey "%[1]s/host_key"
AuthorizedKeysFile "%[1]s/authorized_keys"
AllowUsers %[2]s
AuthenticationMethods publickey
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitRootLogin prohibit-password
StrictModes no
PermitUserRC no
DisableForwarding yes
MaxSessions %[3]d
SetEnv %[4]s
`

// ssh takes the first value of a setting, so any other host fails without being contacted.
const clientConfig = `Host %[2]s
	HostName 127.0.0.1
	Port %[3]d
	HostKeyAlias %[2]s
	ProxyCommand none
Host *
	IdentityFile "%[1]s/client_key"
	IdentitiesOnly yes
	IdentityAgent none
	UserKnownHostsFile "%[1]s/known_hosts"
	GlobalKnownHostsFile /dev/null
	StrictHostKeyChecking yes
	UpdateHostKeys no
	BatchMode yes
	ProxyCommand false
`

// paths are those of the two configurations, and of sshd's messages.
type paths struct{ server, client, log string }

// configure writes the keys and the settings of both sides.
func configure(ctx context.Context, dir string, port int, mark string, opts Options) (paths, error) {
	dir, err := filepath.Abs(dir)
	if err = cmp.Or(err, check(dir, opts)); err != nil {
		return paths{}, err
	}
	user, err := currentUser(ctx)
	if err != nil {
		return paths{}, err
	}
	if err := os.MkdirAll(dir+"/home", 0o700); err != nil {
		return paths{}, err
	}
	hostKey, hostErr := newKey(ctx, dir+"/host_key")
	clientKey, clientErr := newKey(ctx, dir+"/client_key")
	if err := cmp.Or(hostErr, clientErr); err != nil {
		return paths{}, err
	}
	if opts.ForcedCommand != "" { // here, a backslash escapes nothing but a quote
		clientKey = `restrict,command="` + strings.ReplaceAll(opts.ForcedCommand, `"`, `\"`) + `" ` + clientKey
	}
	// With SHLVL set, bash does not take itself for sshd's child, and reads no start-up file.
	env := setEnv(slices.Concat([]string{"HOME=" + dir + "/home", "SHLVL=1"}, opts.Env, []string{mark}))
	files := paths{server: dir + "/sshd_config", client: dir + "/ssh_config", log: dir + "/sshd.log"}
	write := func(path, content string) error { return os.WriteFile(path, []byte(content), 0o600) }
	return files, cmp.Or(
		write(dir+"/authorized_keys", clientKey),
		write(dir+"/known_hosts", Host+" "+hostKey),
		write(files.server, fmt.Sprintf(serverConfig, dir, quote(user), cmp.Or(opts.MaxSessions, 10), env)),
		write(files.client, fmt.Sprintf(clientConfig, dir, Host, port)),
	)
}

// check refuses what OpenSSH's files would read as something else.
func check(dir string, opts Options) error {
	switch {
	case strings.ContainsAny(dir, `"'\$%`) || strings.ContainsFunc(dir, unicode.IsControl):
		return fmt.Errorf("%q cannot hold an SSH server's files: its path has a quote, a backslash, $, %% or a control character", dir)
	case opts.Delay < 0 || opts.MaxSessions < 0:
		return errors.New("the delay and the number of sessions cannot be negative")
	case strings.ContainsAny(opts.ForcedCommand, "\n\r\x00") || strings.HasSuffix(opts.ForcedCommand, `\`):
		return fmt.Errorf("the forced command %q must be one line, and not end in a backslash", opts.ForcedCommand)
	}
	for _, setting := range opts.Env {
		if strings.Index(setting, "=") < 1 || strings.ContainsAny(setting, "\n\r\x00") {
			return fmt.Errorf("the setting %q must be NAME=VALUE, on one line", setting)
		}
	}
	return nil
}

// newKey makes a key pair, in place of any earlier one, and returns the public key's line.
func newKey(ctx context.Context, path string) (string, error) {
	_ = os.Remove(path) // or ssh-keygen would ask
	if _, err := run(ctx, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", Host, "-f", path); err != nil {
		return "", err
	}
	public, err := os.ReadFile(path + ".pub")
	return string(public), err
}

// setEnv returns SetEnv's arguments, with only the last value of each name.
func setEnv(settings []string) string {
	var args []string
	seen := map[string]bool{}
	for _, setting := range slices.Backward(settings) {
		if name, _, _ := strings.Cut(setting, "="); !seen[name] {
			seen[name] = true
			args = append(args, quote(setting))
		}
	}
	return strings.Join(args, " ")
}

func quote(word string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word) + `"`
}
