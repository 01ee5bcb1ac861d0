package ssh

import (
	"strings"
	"testing"

	"ringsync/internal/request"
)

func TestOnlyThisProtocolPassesTheCheck(t *testing.T) {
	for asked, passes := range map[string]bool{checkedVersion(): true, "1": false, "v1": false, "v99": false, "": false} {
		if err := Check(t.Context(), asked); (err == nil) != passes {
			t.Errorf("%q: %v", asked, err)
		}
	}
}

func TestAnotherProtocolIsRefusedWithTheReleaseToInstall(t *testing.T) {
	for _, spoken := range []string{"1 1", "99"} {
		login := request.Login{Command: []string{"sh", "-c", "echo ringsync-protocol " + spoken}, Program: "ringsync", Release: "ringsync 7.0"}
		_, err := Dial(t.Context(), request.Host{Name: "nas"}, Options{Login: login, Note: func(string) {}})
		if err == nil || !strings.Contains(err.Error(), "install ringsync 7.0 there") {
			t.Errorf("%s: %v", spoken, err)
		}
	}
}
