package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/front/progress"
	"ringsync/internal/model/event"
	"ringsync/internal/model/text"
	"ringsync/internal/run"
)

// showProgress gives the run a meter, if there is someone to show it to.
func (o *options) showProgress(verb string, hooks *run.Hooks) (stop func()) {
	if verb == "" || o.noProgress || o.quiet || o.term.Width() == 0 || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	hooks.Meter, hooks.CountAhead = &event.Meter{}, true
	return progress.Display{Screen: o.term, Colour: os.Getenv("NO_COLOR") == "", Verb: verb}.Start(hooks.Meter)
}

// beginLogin lets one ssh at a time ask for a password.
func (t *terminal) beginLogin() (done func()) {
	t.login.Lock()
	t.setLoggingIn(true)
	return func() { t.setLoggingIn(false); t.login.Unlock() }
}

func (t *terminal) setLoggingIn(now bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drawStatus("")
	t.loggingIn = now
}

// Width is 0 unless standard error is a terminal.
func (t *terminal) Width() int {
	size, err := unix.IoctlGetWinsize(t.errOut.fd(), unix.TIOCGWINSZ)
	if err != nil {
		return 0
	}
	if size.Col == 0 {
		return 80
	}
	return int(size.Col)
}

// Status draws the progress line.
func (t *terminal) Status(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.loggingIn {
		t.drawStatus(line)
	}
}

// drawStatus with no line comes before all other output, which would land on it.
func (t *terminal) drawStatus(line string) {
	if line != "" || t.statusShown {
		_, _ = io.WriteString(t.errOut, "\r"+line+"\x1b[K")
	}
	t.statusShown = line != ""
}

// noteSpeed follows a summary with a line for people, where one is watching.
func (o *options) noteSpeed(result *run.Result) {
	t, bytes, took := o.term, result.Summary.Bytes, result.Took
	if bytes == 0 || t.Width() == 0 || o.quiet || o.req.Write.DryRun || t.json {
		return
	}
	spent := fmt.Sprintf("%.1f s", took.Seconds())
	if took < time.Second {
		spent = fmt.Sprintf("%d ms", max(took.Milliseconds(), 1))
	} else if took >= time.Minute {
		spent = took.Round(time.Second).String()
	}
	t.note(fmt.Sprintf("%s in %s, %s/s", text.Size(bytes), spent, text.Size(int64(float64(bytes)/took.Seconds()))))
}
