package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"ringsync/internal/front/progress"
	"ringsync/internal/model/event"
	"ringsync/internal/model/text"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

func noProgressFlag(category string) cli.Flag {
	return boolFlag(category, "no-progress", "do not show progress on a terminal")
}

// showProgress returns a nil meter if there is nobody to show it to. It counts what
// the source holds, unless that is far; then its own machine sends the totals.
func (t *terminal) showProgress(c *cli.Context, verb string, e ends, selection walk.Options) (meter *event.Meter, stop func()) {
	var pair operand.Pair
	var err error
	if !e.pulls {
		pair.SrcDir, pair.SrcName, err = operand.Source(e.source)
	}
	if err == nil {
		selection, err = pair.Narrow(selection)
	}
	if err != nil || c.Bool("no-progress") || c.Bool("quiet") || t.Width() == 0 || os.Getenv("TERM") == "dumb" {
		return nil, func() {}
	}
	meter = &event.Meter{}
	return meter, progress.Display{Screen: t, Colour: os.Getenv("NO_COLOR") == "", Verb: verb, Root: pair.SrcDir, Selection: selection}.Start(meter)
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
func (t *terminal) noteSpeed(c *cli.Context, bytes int64, took time.Duration) {
	if bytes == 0 || t.Width() == 0 || c.Bool("quiet") || c.Bool("dry-run") || t.json {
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
