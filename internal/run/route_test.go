package run

import (
	"slices"
	"strings"
	"testing"

	"ringsync/internal/model/plan"
	"ringsync/internal/request"
	"ringsync/internal/test/testenv"
)

// asking returns a request with operands as they are typed.
func asking(t *testing.T, operation request.Op, source string, dests ...string) request.Request {
	req := request.Request{Op: operation}
	for _, operand := range append([]string{source}, dests...) {
		at, err := request.Parse(operand)
		testenv.Check(t, err)
		req.Dests = append(req.Dests, at)
	}
	req.Sources, req.Dests = req.Dests[:1], req.Dests[1:]
	return req
}

func TestArrangementsThatNoRouteServesAreRefused(t *testing.T) {
	for words, req := range map[string]request.Request{
		"too few":            asking(t, request.Sync, "x"),
		"a place of its own": asking(t, request.Sync, "x", "y", "y/z"),
	} {
		if _, err := planRoutes(req, &Hooks{}); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func TestEachDestinationGetsThePathsOfItsOwnMachine(t *testing.T) {
	type paths = []request.Path
	req := asking(t, request.Sync, "src", "copy", "nas:", "box:copy")
	req.Mounts, req.Write.BackupDir = paths{"/card", "nas:/disk", "box:/disk2"}, "12:30"
	routes, err := planRoutes(req, &Hooks{})
	testenv.Check(t, err)
	for i, want := range []struct {
		dest         request.Path
		here, atDest paths
		moves        plan.RenameSearch
	}{
		{"copy", nil, paths{"/card"}, plan.NoRenames},
		{".", paths{"/card"}, paths{"/disk"}, plan.ConfirmedRenames},
		{"copy", paths{"/card"}, paths{"/disk2"}, plan.ConfirmedRenames},
	} {
		r := routes[i]
		if r.req.Dest().Path != want.dest || !slices.Equal(r.mounts, want.here) || !slices.Equal(r.req.Mounts, want.atDest) || r.req.Policy.FindRenames != want.moves || r.req.Write.BackupDir != "12:30" {
			t.Errorf("%s: %q here, and %+v", req.Dests[i], r.mounts, r.req)
		}
	}
	if req.Dests[1].Path != "" || req.Mounts[1] != "nas:/disk" {
		t.Errorf("the caller's request has changed: %+v", req)
	}
}
