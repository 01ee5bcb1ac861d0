package request

import (
	"strings"
	"testing"
)

func TestParseRemoteOperands(t *testing.T) {
	for operand, want := range map[string]struct{ user, name, path string }{
		"nas:/backup":            {"", "nas", "/backup"},
		"nas:":                   {"", "nas", ""},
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
		at, err := Parse(operand)
		host, path := at.Host, string(at.Path)
		if err != nil || host.User != want.user || host.Name != want.name || path != want.path || at.String() != operand {
			t.Errorf("%q: %+v, %q, %v", operand, host, path, err)
		}
	}
}

func TestParseLeavesLocalPathsAlone(t *testing.T) {
	for _, operand := range []string{"", ".", "name", "me@nas", ":name", "./nas:x", "/a:b", "dir/12:30", "[::1]", "[a:b", "-dash"} {
		if at, err := Parse(operand); at != Local(operand) || err != nil {
			t.Errorf("%q: %+v, %v", operand, at, err)
		}
	}
}

func TestParseRefusesWhatIsNoHost(t *testing.T) {
	for says, operands := range map[string][]string{
		"is a URL":       {"ssh://nas/x", "rsync://nas/module", "sftp://me@nas:22/x", "file:///x"},
		"has two colons": {"nas::module", "fe80::1:/x"},
		"is no host": {
			"-oProxyCommand=x:path", "-l@nas:x", "me@-nas:x", "[-x]:path", "me@:x", "[]:x",
			"a b:x", "a;b:x", "$(x):y", "`x`@nas:y", "nas\n:x", "a\x1b[2J:x",
		},
	} {
		for _, operand := range operands {
			if at, err := Parse(operand); at.IsFar() || err == nil || !strings.Contains(err.Error(), says) || strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Errorf("%q: %+v, %q", operand, at, err)
			}
		}
	}
}
