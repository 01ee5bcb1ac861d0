package cli

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/front/progress"
	"ringsync/internal/model/event"
	"ringsync/internal/model/plan"
	"ringsync/internal/request"
	"ringsync/internal/run"
)

// showProgress gives the run a meter, if there is someone to show it to.
func (o *options) showProgress(verb string, hooks *run.Hooks) (stop func()) {
	isLog := o.term.Width() == 0 || os.Getenv("TERM") == "dumb"
	if o.noProgress || o.quiet || isLog && !o.wantsProgress {
		return func() {}
	}
	hooks.Meter, hooks.CountAhead = &event.Meter{}, true
	display := progress.Display{Screen: o.term, Colour: os.Getenv("NO_COLOR") == "", Verb: verb}
	switch compare := o.req.Policy.Compare; {
	case o.req.Write.DryRun && o.req.Op == request.Move:
	case compare.ReadBack && !o.req.Write.DryRun, o.req.Op == request.Move:
		display.Reads = progress.All
	case compare.ReadBack, compare.Method == plan.ByContent:
		display.Reads = progress.Existing
	}
	if o.term.hasStatus = !isLog; isLog {
		display.Screen, display.IsLog = progressLog{o.term}, true
	}
	return display.Start(hooks.Meter)
}

// progressLog is a standard error on which no line can be drawn again.
type progressLog struct{ term *terminal }

func (progressLog) Width() int { return 160 }

func (l progressLog) Status(line string) {
	if line != "" {
		l.term.note(line)
	}
}

// beginLogin lets one ssh at a time ask for a password.
func (t *terminal) beginLogin() (done func()) {
	t.login.Lock()
	t.setLoggingIn(true)
	return func() { t.setLoggingIn(false); t.login.Unlock() }
}

// setLoggingIn shows a word that is shorter than any prompt of ssh's, and leaves the cursor before it.
// A prompt then covers it, and nothing is drawn or erased until the login is over.
func (t *terminal) setLoggingIn(now bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch t.loggingIn, t.statusShown = now, false; {
	case !t.hasStatus:
	case now:
		_, _ = io.WriteString(t.errOut, "\rconnecting\x1b[K\r")
	default:
		_, _ = io.WriteString(t.errOut, "\r\x1b[K")
	}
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
