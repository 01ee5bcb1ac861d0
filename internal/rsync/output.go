package rsync

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"ringsync/internal/event"
	"ringsync/internal/problem"
	"ringsync/internal/wording"
)

const flushInterval = 100 * time.Millisecond

// output is the two streams. Standard error is only for what makes the exit code other than 0.
type output struct {
	*command // nil until the command line has been read
	stderr   io.Writer
	utf8     bool // the locale's encoding
	start    time.Time

	transfer   *transfer
	created    string // said before the first item, once the run has not been refused
	totals     totals
	meter      *event.Meter
	failedWith int // the exit code that the failures so far call for

	mu       sync.Mutex
	stdout   *bufio.Writer
	flusher  *time.Timer // set while there is something to flush
	midLine  bool        // a progress line is showing
	writeErr error
}

func newOutput(env Env) *output {
	locale := cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG"))
	return &output{
		stdout: bufio.NewWriter(env.Stdout), stderr: env.Stderr, start: time.Now(),
		utf8: regexp.MustCompile(`(?i)utf-?8`).MatchString(locale),
	}
}

// write buffers for a moment, since a system call for each line would slow the workers.
func (o *output) write(s string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.midLine && s[0] != '\r' {
		s = "\n" + s
	}
	o.midLine = !strings.HasSuffix(s, "\n")
	_, _ = o.stdout.WriteString(s) // the flush reports it
	if o.flusher == nil {
		o.flusher = time.AfterFunc(flushInterval, o.flush)
	}
}

func (o *output) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.flusher = nil
	if err := o.stdout.Flush(); err != nil && o.writeErr == nil {
		o.writeErr = err
	}
}

func (o *output) line(s string) { o.write(s + "\n") }

// info prints what --quiet silences.
func (o *output) info(s string) {
	if !o.quiet {
		o.sayCreated()
		o.line(s)
	}
}

func (o *output) sayCreated() {
	if o.created != "" && !o.quiet {
		o.line(o.created)
	}
	o.created = ""
}

func (o *output) complain(s string) {
	o.flush()
	_, _ = fmt.Fprintln(o.stderr, s)
}

func (o *output) failure(err error) {
	if o.failedWith == 0 || o.failedWith == exitPartial {
		o.failedWith = codeForEntry(err)
	}
	o.complain(o.errorLine(err))
}

// warning leaves out what rsync would not mention, since programs read its output.
func (o *output) warning(p *problem.Problem) {
	switch p.Code {
	case problem.Vanished:
		o.complain(`file has vanished: "` + o.escape(p.Path) + `"`)
	case problem.ListedButEmpty, problem.ContentDiffered, problem.SameInode, problem.SubvolumeSkipped:
	default:
		o.info(wording.Sentence(p))
	}
}

func (o *output) sink() event.Sink {
	sink := event.Sink{Failure: o.failure, Warning: o.warning, Meter: o.meter}
	if !o.quiet {
		sink.Action = o.action
	}
	if o.verbose || o.stats {
		sink.Found = o.totals.find
	}
	return sink
}

// begin comes before the run, and end after it.
func (o *output) begin(t *transfer) {
	if (o.verbose || o.progress) && o.recursive.on {
		o.info("sending incremental file list")
	} else if o.verbose && o.dirs.on {
		o.info("building file list ... done")
	}
	switch o.transfer = t; {
	case !o.namesItems() || t.missing == 0:
	case o.mkpath:
		o.created = fmt.Sprintf("created %d %s for %s", t.missing, map[bool]string{true: "directory", false: "directories"}[t.missing == 1], o.escape(strings.TrimRight(t.dest, "/")))
	case t.renamed == "":
		o.created = "created directory " + o.escape(strings.TrimRight(t.dest, "/"))
	}
}

func (o *output) end(summary event.Summary) {
	o.sayCreated()
	if summary.OverMax > 0 {
		o.complain(fmt.Sprintf("Deletions stopped due to --max-delete limit (%d skipped)", summary.OverMax))
	}
	if o.stats {
		o.info(o.statistics())
	}
	if o.stats || o.verbose {
		o.info(o.closingLines())
	}
}

// escape writes what a terminal might act on as \#ooo, as rsync does.
func (o *output) escape(name string) string {
	var out strings.Builder
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		safe := r == '\t' || !unicode.IsControl(r) && (r < utf8.RuneSelf || o.utf8 && size > 1)
		if r == '\\' && len(name) >= 5 && name[1] == '#' && strings.Trim(name[2:5], "0123456789") == "" {
			safe = false
		}
		for _, b := range []byte(name[:size]) {
			if safe {
				out.WriteByte(b)
			} else {
				fmt.Fprintf(&out, `\#%03o`, b)
			}
		}
		name = name[size:]
	}
	return out.String()
}
