package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Home makes a home for a user at dir, unless it is there, and returns the settings that lead to it.
func Home(t testing.TB, dir string, uid int) (settings []string) {
	t.Helper()
	settings, err := makeHome(dir, uid)
	Check(t, err)
	return settings
}

func makeHome(dir string, uid int) (settings []string, err error) {
	for _, place := range [][2]string{
		{"HOME", ""}, {"XDG_STATE_HOME", "state"}, {"XDG_CACHE_HOME", "cache"}, {"XDG_RUNTIME_DIR", "run"},
		{"XDG_CONFIG_HOME", "config"}, {"XDG_DATA_HOME", "data"},
	} {
		path := filepath.Join(dir, place[1])
		if err := cmp.Or(os.MkdirAll(path, 0o700), os.Chown(path, uid, -1)); err != nil {
			return nil, err
		}
		settings = append(settings, place[0]+"="+path)
	}
	return settings, nil
}

// keepGoSettings lets a test that builds a program find Go's caches from another home.
func keepGoSettings() {
	names := []string{"GOCACHE", "GOMODCACHE", "GOPATH", "GOENV"}
	values, _ := exec.Command("go", append([]string{"env"}, names...)...).Output() // such a test skips without go
	for value := range strings.Lines(string(values)) {
		_ = os.Setenv(names[0], strings.TrimSuffix(value, "\n"))
		names = names[1:]
	}
}
