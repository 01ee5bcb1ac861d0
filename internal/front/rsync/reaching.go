package rsync

import (
	"cmp"
	"errors"
	"os"
	"path"
	"strings"
	"time"

	"ringsync/internal/front/argv"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
)

// reaching is the flags about other machines, and about time limits.
type reaching struct {
	shell, program string
	timeout        time.Duration
	stopAt         time.Time
}

func (c *command) reachingFlags() []flag {
	r := &c.reaching
	timeout := flag{names: "timeout", value: "SECONDS", usage: "stop when nothing has happened for this long", set: func(v string) error {
		seconds, err := parseInteger(v)
		r.timeout = time.Duration(max(seconds, 0)) * time.Second
		return err
	}}
	timeout.turnOff = func() { r.timeout = 0 }
	return []flag{
		under("Other machines, and time limits:", valued("e rsh", "COMMAND", "log in with this command", func(v string) { r.shell = v })),
		valued("rsync-path", "COMMAND", "if this names ringsync, reach a remote operand by ringsync's own protocol", func(v string) { r.program = v }),
		timeout,
		{names: "stop-after time-limit", value: "MINUTES", usage: "stop after this long", set: func(v string) error {
			minutes, err := parseInteger(v)
			if err != nil || minutes <= 0 || minutes > 100_000_000 {
				return errors.New("expected a number of minutes from 1 up")
			}
			r.stopAt = time.Now().Add(time.Duration(minutes) * time.Minute)
			return nil
		}},
		{names: "stop-at", value: "Y-M-DTh:m", usage: "stop at the next such time; parts may be left out, as in 14:00", set: func(v string) (err error) {
			r.stopAt, err = nextTime(v, time.Now())
			return err
		}},
	}
}

func isRemote(operand string) bool {
	colon := strings.IndexByte(operand, ':')
	return colon >= 0 && !strings.Contains(operand[:colon], "/")
}

func needsRsync(what string) error { return badFlag(what, errUnsupported) }

// ownProgram returns the command that starts ringsync, if that is what --rsync-path names.
func ownProgram(spelled string) (program string, ok bool) {
	words := strings.Fields(strings.TrimSuffix(strings.TrimSpace(spelled), " rsync"))
	if len(words) == 0 {
		return "", false
	}
	last := &words[len(words)-1]
	*last = strings.TrimSuffix(*last, "-rsync")
	return strings.Join(words, " "), path.Base(*last) == "ringsync"
}

// locate refuses an operand that needs a daemon, another program than ringsync, or the far shell.
func (c *command) locate(spelled string, isSource bool) (request.Location, error) {
	if !isRemote(spelled) {
		return request.Local(spelled), nil
	}
	place, err := request.Parse(spelled)
	given := string(place.Path)
	switch _, isOwn := ownProgram(c.reaching.program); {
	case !isOwn:
		return place, refuse(exitUnsupported, text.Quote(spelled)+" is remote: install rsync, pass --rsync-path=ringsync, or for a local name write "+text.Quote("./"+spelled))
	case err != nil, !place.IsFar(), isSource && strings.ContainsAny(given, "*?["):
		return place, needsRsync(spelled)
	case !isSource || !strings.HasPrefix(given, "~"):
	case c.relative.on && c.filesFrom == "" && !strings.Contains(given, "/./"): // the names of the copies would be the far machine's to choose
		return place, needsRsync(spelled)
	case !strings.Contains(given, "/"):
		place.Path += "/"
	}
	place.Path = cmp.Or(place.Path, ".")
	return place, nil
}

func (c *command) readLogin() error {
	r, login := &c.reaching, &c.req.Login
	shell := cmp.Or(r.shell, os.Getenv("RSYNC_RSH"), "ssh")
	words, err := argv.Words(shell, argv.LikeRsync)
	if err != nil {
		return badFlag("--rsh="+shell, err)
	}
	login.Command, login.NoUpload = words, true
	login.Program, _ = ownProgram(r.program)
	if r.timeout > 0 { // the connection keeps to it
		login.Timeout, login.FirstTimeout, r.timeout = max(r.timeout, request.ShortestTimeout), max(r.timeout, request.ShortestTimeout), 0
	}
	return nil
}
