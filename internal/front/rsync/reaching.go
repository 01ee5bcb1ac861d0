package rsync

import (
	"errors"
	"time"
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
