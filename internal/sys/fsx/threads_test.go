package fsx

import (
	"strings"
	"testing"
)

func TestPidsCgroups(t *testing.T) {
	for membership, want := range map[string]string{
		"":                          "",
		"0::/":                      "/sys/fs/cgroup",
		"0::/a/b:c":                 "/sys/fs/cgroup/a/b:c /sys/fs/cgroup/a /sys/fs/cgroup",
		"8:pids:/a\n1:cpu:/b\n0::/": "/sys/fs/cgroup/pids/a /sys/fs/cgroup/pids",
		"1:cpu:/b":                  "",
	} {
		if got := strings.Join(pidsCgroups(membership), " "); got != want {
			t.Errorf("%q: got %q, want %q", membership, got, want)
		}
	}
}
