// Package catchup lets a sync have its work done by a running watch of the same two trees.
//
// The two meet at an abstract Unix socket that is named after the operands. It leaves no file behind, and needs no
// directory that both could find. Anyone can bind or call such a name, so each asks the kernel who the other is.
//
// The watch sends its terms. If they will do, the sync sends a Task. The watch answers once its round has ended.
package catchup

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// addressOf is the same for each spelling of the operands that this machine can tell to be the same.
func addressOf(req *request.Request) *unix.SockaddrUnix {
	source, dest := req.Source(), req.Dest()
	parts := []string{placeOf(source), placeOf(dest)}
	if source.IsFar() || dest.IsFar() { // another port or program may lead to another machine or account
		parts = append(append(parts, req.Login.Program, strconv.FormatBool(req.Login.Sudo)), req.Login.Command...)
	}
	if !source.IsFar() && !operand.IsDirectory(string(source.Path)) { // a symlink gives the copy its own name
		_, name := operand.Split(string(source.Path))
		parts = append(parts, name)
	}
	for i := 0; i < len(req.Sources) && req.Into; i++ {
		parts = append(parts, placeOf(req.Sources[i]), operand.LastName(string(req.Sources[i].Path)))
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return &unix.SockaddrUnix{Name: fmt.Sprintf("@ringsync/watch/%d/%x", os.Geteuid(), sum[:16])}
}

func placeOf(at request.Location) string {
	if at.IsFar() {
		return at.Host.User + "@" + strings.ToLower(at.Host.Name) + ":" + farPath(at)
	}
	path, _ := operand.Real(string(at.Path)) // a run reports the error
	return path
}

// respell returns the request with the far paths of one side from the top if they began in the home, and the reverse.
func respell(req request.Request, ofDest bool, home string) request.Request {
	side := &req.Sources
	if ofDest {
		side = &req.Dests
	}
	*side, home = slices.Clone(*side), strings.TrimSuffix(withoutDots(home), "/")+"/"
	for i, at := range *side {
		path := farPath(at) + "/"
		if below, isInHome := strings.CutPrefix(path, home); isInHome {
			path = "./" + below
		} else if below, isRelative := strings.CutPrefix(path, "./"); isRelative {
			path = home + below
		}
		(*side)[i].Path = request.Path(path)
	}
	return req
}

func farPath(at request.Location) string {
	path := string(at.Path)
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = "." + path[1:]
	}
	return withoutDots(path)
}

// withoutDots keeps "..", since the name before it may be a symlink, and keeps "./~" from becoming a home.
func withoutDots(path string) string {
	names := strings.Split(path, "/")
	start := "./"
	if strings.HasPrefix(path, "/") || strings.HasPrefix(path, "~") {
		start, names = names[0]+"/", names[1:]
	}
	return start + strings.Join(slices.DeleteFunc(names, func(name string) bool { return name == "" || name == "." }), "/")
}

// treesOf tells which directories the local operands lead to. In a container, the same paths may lead to others.
func treesOf(req *request.Request) (trees [2]operand.Identity) {
	for i, at := range []request.Location{req.Source(), req.Dest()} {
		if at.IsFar() {
			continue
		}
		dir := placeOf(at)
		if !operand.IsDirectory(dir) {
			dir, _ = operand.Split(dir)
		}
		trees[i] = operand.Identify(fsx.Path(dir))
	}
	return trees
}

const socketFlags = unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC

func newSocket() (int, error) { return unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|socketFlags, 0) }

// trust takes over a connected socket. It closes one whose other end is another user's.
func trust(fd int) (conn protocol.Conn, process int, trusted bool) {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil || int(peer.Uid) != os.Geteuid() {
		fsx.Close(fd)
		return conn, 0, false
	}
	socket := os.NewFile(uintptr(fd), "socket")
	return protocol.Conn{Link: wire.New(socket, socket, wire.Options{})}, int(peer.Pid), true
}
