package remote

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/preflight"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

// Jail confines a server to one directory. A nil Jail allows everything.
//
// A run follows no symlink below the places that it has opened, so only those need
// checking. Each is checked twice. Before anything looks at its path, so that no
// error tells what exists outside. And once it is open, since another client could
// have swapped a symlink in between.
type Jail struct {
	spelled, real string
	fd            int
}

// EnterJail makes the directory the working one, so relative paths start there.
func EnterJail(dir string) (_ *Jail, err error) {
	j := &Jail{}
	if j.spelled, err = filepath.Abs(dir); err == nil {
		j.fd, err = fsx.OpenRoot(dir)
	}
	if err == nil {
		err = unix.Fchdir(j.fd)
	}
	if err == nil {
		j.real, err = fsx.PathOf(j.fd)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "--root", Path: dir, Err: err}
	}
	return j, nil
}

// check refuses a path that leaves the jail at any step. Its end need not exist.
func (j *Jail) check(path string) error {
	if j == nil {
		return nil
	}
	rest, inside := j.relative(path)
	existing, missing := ".", 0
	for name := range strings.SplitSeq(rest, "/") {
		switch {
		case !inside, name == "", name == ".":
		case missing > 0 && name == "..":
			missing--
		case missing > 0:
			missing++
		default:
			switch err := j.reach(existing + "/" + name); err {
			case nil:
				existing += "/" + name
			case unix.ENOENT:
				missing = 1
			case unix.EXDEV:
				inside = false
			default:
				return &fs.PathError{Op: "resolve", Path: path, Err: err}
			}
		}
	}
	if !inside {
		return problem.At(problem.OutsideRoot, path)
	}
	return nil
}

func (j *Jail) relative(path string) (rest string, inside bool) {
	if !filepath.IsAbs(path) {
		return path, true
	}
	if rest, inside = fsx.Within(j.spelled, path); inside {
		return rest, true
	}
	return fsx.Within(j.real, path)
}

// reach fails with EXDEV for a path that leaves the jail.
func (j *Jail) reach(path string) error {
	const mostTries = 16 // the kernel gives up on ".." if anything is renamed meanwhile
	for try := 1; ; try++ {
		fd, err := unix.Openat2(j.fd, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_MAGICLINKS})
		if err == nil {
			fsx.Close(fd)
		}
		if err != unix.EAGAIN && err != unix.EINTR || try == mostTries {
			return err
		}
	}
}

// within returns the jail's real path, or nothing if there is no jail.
func (j *Jail) within() string {
	if j == nil {
		return ""
	}
	return j.real
}

// checkTask checks all that can be checked before the source is known. It finds the paths by their type.
func (j *Jail) checkTask(task *protocol.Task) error {
	switch policy := &task.Policy; {
	case j == nil:
		return nil
	case task.ServesSource() && task.Select.FollowLinks, policy.KeepDirLinks, policy.OmitImpliedDirs:
		return problem.LinksNotFollowed
	}
	return task.CheckPaths(func(path request.Path, base request.Base) error {
		_, holdsJail := fsx.Within(string(path), j.spelled)
		switch {
		case base == request.OnSourceMachine && !task.ServesSource(), base == request.MountPoint && holdsJail:
		case base == request.FromDest, base == request.BelowDest: // left to checkFromDest, and to the request's own Check
		default:
			return j.check(string(path))
		}
		return nil
	})
}

// checkFromDest checks the paths that start at the destination's directory, once that is known.
func (j *Jail) checkFromDest(req *request.Request, dir string) error {
	return req.CheckPaths(func(path request.Path, base request.Base) error {
		switch {
		case base != request.FromDest:
			return nil
		case filepath.IsAbs(string(path)):
			return j.check(string(path))
		}
		return j.check(dir + "/" + string(path))
	})
}

// pinned is a jail, with the directories that a sender holds open in it. A nil one allows everything.
type pinned struct {
	jail *Jail
	dirs []int
}

func (p *pinned) Check(path string) error { return p.jail.check(path) }

// Pin is needed since each walk opens its directory anew, and must find the one that was checked.
func (p *pinned) Pin(dir string) (string, error) {
	if p == nil {
		return dir, nil
	}
	if !fsx.HaveProc() {
		return "", errors.New("serve --root can send files only where /proc is mounted")
	}
	fd, err := fsx.OpenRoot(dir)
	if err != nil {
		return "", &fs.PathError{Op: "open source", Path: dir, Err: err}
	}
	p.dirs = append(p.dirs, fd)
	return fsx.ProcPath(fd), preflight.CheckOpen(p.jail.real, fd, dir)
}

// pinTops is Pin for several sources. None may be a symlink, which each walk would follow anew.
func (p *pinned) pinTops(tops *walk.Tops) (_ *walk.Tops, err error) {
	if p == nil {
		return tops, nil
	}
	for _, top := range tops.All() {
		if top.IsLink {
			return nil, fmt.Errorf("source %s is a symlink, which a confined key does not follow; name what it leads to", text.Quote(tops.Spell(top.Name)))
		}
	}
	held := *tops
	held.Dirs = make([]string, len(tops.Dirs))
	for i := 0; i < len(tops.Dirs) && err == nil; i++ {
		held.Dirs[i], err = p.Pin(tops.Dirs[i])
	}
	return &held, err
}

func (p *pinned) close() {
	for _, fd := range p.dirs {
		fsx.Close(fd)
	}
}
