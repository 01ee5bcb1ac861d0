package ssh

import (
	"strings"
	"testing"

	"ringsync/internal/request"
	"ringsync/internal/test/testenv"
)

func TestOnlyThisBuildPassesTheCheck(t *testing.T) {
	build, err := ownBuild(t.Context())
	testenv.Check(t, err)
	for asked, passes := range map[string]bool{checkWord(build): true, checkWord(build + "0"): false, checkWord("devel"): false, "1": false, "v2": false, "": false} {
		if err := Check(t.Context(), asked); (err == nil) != passes {
			t.Errorf("%q: %v", asked, err)
		}
	}
}

func TestBuildOfUnknownSourceIsToldByItsBinary(t *testing.T) {
	hash, _, err := hashOwnBinary(t.Context())
	testenv.Check(t, err)
	const commit = "0.0.0-20260102030405-0123456789ab"
	for name, want := range map[string]string{"1.2.0": "1.2.0", commit: commit, commit + "+dirty": commit + "+dirty." + hash, "devel": "devel." + hash} {
		if got, err := buildOf(t.Context(), name); err != nil || got != want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestAnotherBuildIsRefusedWithTheOneToInstall(t *testing.T) {
	build, err := ownBuild(t.Context())
	testenv.Check(t, err)
	for spoken, want := range map[string]string{"1 1": "an earlier release", "2 2 7.0": "7.0", "2 2 " + build + "0": build + "0", "99": "another release"} {
		login := request.Login{Command: []string{"sh", "-c", "echo ringsync-protocol " + spoken + " #"}, Program: "ringsync"}
		_, err := Dial(t.Context(), request.Host{Name: "nas"}, Options{Login: login, Note: func(string) {}})
		if err == nil || !strings.Contains(err.Error(), "on nas is "+want+", and this one is "+build+"; ") {
			t.Errorf("%s: %v", spoken, err)
		}
	}
}
