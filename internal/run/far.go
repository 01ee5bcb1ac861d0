package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ringsync/internal/model/plan"
	"ringsync/internal/model/text"
	"ringsync/internal/remote"
	"ringsync/internal/remote/ssh"
	"ringsync/internal/request"
)

// Link is what became of a connection.
type Link int

// The outcomes.
const (
	Sound    Link = iota // or there was none
	Lost                 // before the work had ended
	NoAnswer             // to the login, in time
	NoLogin
	NoServer // the login led to no ringsync that can serve
)

// planFar sorts the paths by their machines. It does not log in yet.
func (r *route) planFar(hooks *Hooks) error {
	req := &r.req
	for _, operands := range [][]request.Location{req.Sources, req.Dests} {
		if len(operands) == 0 || !operands[0].IsFar() || operands[0].Path != "" {
			continue
		}
		if host := operands[0].Host; req.Policy.Delete.When != plan.NotAtAll {
			return fmt.Errorf("%s has no path, which means the home; is a variable not set? If you mean that with --delete, write %s", text.Quote(host.Spelled), text.Quote(host.Spelled+"~"))
		}
		operands[0].Path = "."
	}

	// The server does the work if it can. A second one only sends.
	host, second := cmp.Or(req.Dest().Host, req.Source().Host), request.Host{}
	r.client = r.newClient(host, hooks)
	if req.Source().IsFar() && req.Dest().IsFar() {
		second = req.Source().Host
		r.client.Source = r.newClient(second, hooks)
	}
	req.Copy.BytesPerSecond = 0 // the link keeps to it

	mounts := req.Mounts
	req.Mounts = nil
	for _, given := range mounts {
		if path, isFar := onHost(host, given); isFar {
			req.Mounts = append(req.Mounts, path)
		} else if path, isFar := onHost(second, given); isFar {
			r.client.SourceMounts = append(r.client.SourceMounts, path)
		} else {
			r.mounts = append(r.mounts, path)
		}
	}

	req.GoneDisks = slices.Clone(req.GoneDisks)
	for i, given := range req.GoneDisks {
		path, _ := onHost(host, request.Path(given))
		path, _ = onHost(second, path)
		req.GoneDisks[i] = string(path)
	}
	switch {
	case req.Policy.IsRsync(): // which has no host in any path but an operand
		return nil
	case !req.Op.HasDest():
		return r.placeManifest()
	}
	return placeAtDest(req)
}

// newClient returns one that has not logged in yet.
func (r *route) newClient(host request.Host, hooks *Hooks) *remote.Client {
	opts := ssh.Options{Login: r.req.Login, BytesPerSecond: r.req.Copy.BytesPerSecond, Note: hooks.Note}
	return &remote.Client{Name: text.Quote(host.Name), Dial: func(ctx context.Context) (remote.Connection, error) {
		if hooks.LoggingIn != nil {
			defer hooks.LoggingIn()()
		}
		return ssh.Dial(ctx, host, opts)
	}}
}

// onHost reads a path that may have the host in front, as the far operand has.
func onHost(host request.Host, path request.Path) (rest request.Path, isFar bool) {
	if at, err := request.Parse(string(path)); err == nil && at.IsFar() && at.Host.Name == host.Name && (at.Host.User == "" || at.Host.User == host.User) {
		return cmp.Or(at.Path, "."), true
	}
	return path, false
}

// placeAtDest reads the paths that lie on the destination's machine. Most are relative to
// the destination, but a manifest's is not, and a user could well expect that file here.
func placeAtDest(req *request.Request) error {
	operands, host, source := req.Dests, req.Dest().Host, req.Source().Host
	req.Dests = nil // which are parted from their hosts already
	defer func() { req.Dests = operands }()
	return req.ChangePaths(func(given request.Path, base request.Base) (request.Path, error) {
		if base != request.OnDestMachine && base != request.FromDest {
			return given, nil
		}
		path, isFar := onHost(host, given)
		_, isAtSource := onHost(source, given)
		switch {
		case !isFar && (isAtSource || namesHost(given)):
			return "", fmt.Errorf("%s is not on the destination's machine, where --manifest, --backup-dir and --link-dest must be; for a name with a colon, write %s",
				text.Quote(string(given)), text.Quote("./"+string(given)))
		case !isFar && host.Name != "" && base == request.OnDestMachine && given == req.Write.Manifest:
			return "", fmt.Errorf("--manifest is written on the destination's machine; write %s", text.Quote(host.Spelled+string(path)))
		case isFar && base == request.FromDest && !startsAtTop(path): // as in an operand
			return "~/" + path, nil
		}
		return path, nil
	})
}

func startsAtTop(path request.Path) bool {
	return strings.HasPrefix(string(path), "/") || strings.HasPrefix(string(path), "~")
}

func (r *route) hangUp() {
	if r.client != nil {
		r.client.Close()
	}
}

// describe adds to a result what only the route knows. It counts the bytes that have crossed since its last call.
func (r *route) describe(result *Result, took time.Duration, err error) {
	if result.Took = took; r.client == nil {
		return
	}
	sent, received := r.client.Bytes()
	result.Sent, result.Received, r.sent, r.received = sent-r.sent, received-r.received, sent, received
	result.Engine, result.Link = "ssh", linkAfter(err)
	result.Began = result.Began || result.Link == NoAnswer && r.req.Op != request.Watch // the far end may have begun
	result.Uncounted = result.Link == NoAnswer || result.Link == Lost && r.req.Dest().IsFar()
}

func linkAfter(err error) Link {
	_, lost := errors.AsType[*remote.LostError](err)
	_, notDialed := errors.AsType[remote.DialError](err)
	switch {
	case lost:
		return Lost
	case errors.Is(err, ssh.ErrNoAnswer):
		return NoAnswer
	case errors.Is(err, ssh.ErrNoLogin):
		return NoLogin
	case notDialed:
		return NoServer
	}
	return Sound
}
