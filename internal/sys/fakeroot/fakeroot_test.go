package fakeroot

import "testing"

func TestPreloaded(t *testing.T) {
	for libraries, want := range map[string]Tool{
		"":                    "",
		"libfakeroot-sysv.so": "fakeroot",
		"libeatmydata.so /usr/lib/libfakeroot.so.0":      "fakeroot",
		"libfakechroot.so:libfakeroot-tcp.so":            "fakechroot",
		"libpseudo.so":                                   "pseudo",
		"/opt/libfakeroot/libfaketime.so libpseudoku.so": "",
	} {
		if got := preloaded(libraries, false); got != want {
			t.Errorf("%q: got %q, want %q", libraries, got, want)
		}
	}
	if got := preloaded("libpseudo.so", true); got != "" {
		t.Errorf("with pseudo turned off: got %q", got)
	}
}

func TestOnlyFakePathsMisleadWorkOnContent(t *testing.T) {
	if Tool("fakeroot").Refusal(false) != nil || chroot.Refusal(false) == nil {
		t.Error("only fakechroot should be refused")
	}
}
