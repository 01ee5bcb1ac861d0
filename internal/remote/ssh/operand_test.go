package ssh

import (
	"strings"
	"testing"
)

func TestSplitRemoteOperands(t *testing.T) {
	for operand, want := range map[string]struct{ user, name, path string }{
		"nas:/backup":            {"", "nas", "/backup"},
		"nas:":                   {"", "nas", "."},
		"c:file":                 {"", "c", "file"},
		"me@nas.example:~/a b":   {"me", "nas.example", "~/a b"},
		"me@corp@nas:x":          {"me@corp", "nas", "x"},
		`CORP\me@nas:x`:          {`CORP\me`, "nas", "x"},
		"[::1]:/x":               {"", "::1", "/x"},
		"me@[fe80::1%eth0]:x":    {"me", "fe80::1%eth0", "x"},
		"nas:a:b@c[d]":           {"", "nas", "a:b@c[d]"},
		"nas:-rf $(x) '*'\n\xff": {"", "nas", "-rf $(x) '*'\n\xff"},
		"nas://srv":              {"", "nas", "//srv"},
		"ssh:/srv":               {"", "ssh", "/srv"},
	} {
		host, path, err := Split(operand)
		if err != nil || host == nil || host.User != want.user || host.Name != want.name || path != want.path || !strings.HasPrefix(operand, host.Spelled) {
			t.Errorf("%q: %+v, %q, %v", operand, host, path, err)
		}
	}
}

func TestSplitLeavesLocalPathsAlone(t *testing.T) {
	for _, operand := range []string{"", ".", "name", "me@nas", ":name", "./nas:x", "/a:b", "dir/12:30", "[::1]", "[a:b", "-dash"} {
		if host, path, err := Split(operand); host != nil || path != operand || err != nil {
			t.Errorf("%q: %+v, %q, %v", operand, host, path, err)
		}
	}
}

func TestSplitRefusesWhatIsNoHost(t *testing.T) {
	for says, operands := range map[string][]string{
		"is a URL":       {"ssh://nas/x", "rsync://nas/module", "sftp://me@nas:22/x", "file:///x"},
		"has two colons": {"nas::module", "fe80::1:/x"},
		"is no host": {
			"-oProxyCommand=x:path", "-l@nas:x", "me@-nas:x", "[-x]:path", "me@:x", "[]:x",
			"a b:x", "a;b:x", "$(x):y", "`x`@nas:y", "nas\n:x", "a\x1b[2J:x",
		},
	} {
		for _, operand := range operands {
			if host, _, err := Split(operand); host != nil || err == nil || !strings.Contains(err.Error(), says) || strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Errorf("%q: %+v, %q", operand, host, err)
			}
		}
	}
}
