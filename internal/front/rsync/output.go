package rsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/event"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/wording"
)

// output is the two streams and the log. Standard error is only for what makes the exit code other than 0.
type output struct {
	*command // nil until the command line has been read
	stdout   *stream
	stderr   io.Writer
	log      *logFile
	utf8     bool // the locale's encoding
	began    time.Time

	printed, logged format // of an item; nil for none
	explained       bool   // actions say how entries differ

	start      event.Start
	stop       func() // ends what follows the run; nil until that has started
	totals     totals
	meter      *event.Meter
	failedWith int // the exit code that the failures so far call for

	mu       sync.Mutex
	held     []record
	created  string // said before the first item, once the run has not been refused
	finished int64  // files that have had their progress line
	logErr   error  // why there is no log
}

func newOutput(env Env) *output {
	locale := cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG"))
	return &output{
		stdout: newStream(env.Stdout), stderr: env.Stderr, began: time.Now(),
		utf8: regexp.MustCompile(`(?i)utf-?8`).MatchString(locale),
	}
}

// obey takes the command line. A log that cannot be opened fails the run at its end, and does not stop the copy.
func (o *output) obey(c *command) {
	o.command, o.explained = c, c.needsChanges()
	o.printed, o.logged = parseFormat(c.printedFormat()), parseFormat(c.loggedFormat())
	if c.saying.logFile != "" {
		o.log, o.logErr = openLog(c.saying.logFile)
		o.log.add("building file list")
	}
}

// flush returns why not all was said.
func (o *output) flush() error {
	err := o.stdout.flush()
	if errors.Is(err, unix.EPIPE) { // a reader may stop listening
		err = nil
	}
	return cmp.Or(o.logErr, o.log.flush(), err)
}

func (o *output) line(s string) { o.stdout.write(s + "\n") }

// info says at once what --quiet silences.
func (o *output) info(s string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sayCreated()
	o.say(s)
}

func (o *output) say(s string) {
	if !o.quiet {
		o.line(s)
	}
	o.log.add(s)
}

// sayCreated needs o.mu.
func (o *output) sayCreated() {
	if o.created != "" {
		o.say(o.created)
	}
	o.created = ""
}

func (o *output) complain(s string) {
	o.log.add(s)
	o.stdout.endProgress()
	_ = o.stdout.flush() // the last flush reports it
	_, _ = fmt.Fprintln(o.stderr, s)
}

func (o *output) failure(err error) {
	if o.failedWith == 0 || o.failedWith == exitIncomplete {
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
	case problem.DirectorySkipped:
		o.info("skipping directory " + o.escape(p.Path))
	case problem.ReferenceDiffered, problem.ReferenceUnusable:
		o.warnOfEarlierCopies(p)
	default:
		o.info(wording.Sentence(p))
	}
}

// warnOfEarlierCopies names the flag that gave them.
func (o *output) warnOfEarlierCopies(p *problem.Problem) {
	role, isOther := map[plan.ReferenceUse]problem.Role{plan.ToCopy: problem.CopiedReference, plan.ToCompare: problem.ComparedReference}[o.req.Policy.References]
	switch {
	case !isOther:
		o.info(wording.Sentence(p))
	case p.Code == problem.ReferenceUnusable: // the other is about a link that was not made
		o.info(wording.Sentence(&problem.Problem{Code: problem.Unusable, Role: role, Path: p.Path, Err: p.Err}))
	}
}

func (o *output) sink(ctx context.Context) event.Sink {
	sink := event.Sink{Failure: o.failure, Warning: o.warning, Start: func(start event.Start) { o.begin(ctx, start) }}
	if o.req.Select.Rsync.ListOnly {
		sink.Action = o.listed
		return sink
	}
	if !o.quiet && o.level("progress") > 0 {
		o.meter = &event.Meter{}
	}
	if sink.Meter = o.meter; !o.quiet || o.log != nil {
		sink.Action = o.action
	}
	if o.namesUnchanged() || o.level("skip") > 0 || o.req.Write.DryRun && o.explained { // a dry run shows a repair under each name of a file
		sink.Left = o.action
	}
	return sink
}

// begin comes before the run, and end after it.
func (o *output) begin(ctx context.Context, t event.Start) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.stop != nil { // only a peer could start twice
		return
	}
	o.stop = o.follow(ctx)
	switch {
	case o.quiet || o.level("flist") == 0:
	case o.recursive.on && o.listsAsItGoes():
		o.line("sending incremental file list")
	case o.dirs.on:
		o.line("building file list ... done")
	}
	switch o.start = t; {
	case o.printed == nil || t.Missing == 0:
	case o.req.Write.MakeParents:
		o.created = fmt.Sprintf("created %d %s for %s", t.Missing, map[bool]string{true: "directory", false: "directories"}[t.Missing == 1], o.escape(strings.TrimRight(t.Dest, "/")))
	case t.Renamed == "":
		o.created = "created directory " + o.escape(strings.TrimRight(t.Dest, "/"))
	}
}

func (o *output) end(summary event.Summary) {
	o.mu.Lock()
	o.sayCreated()
	o.mu.Unlock()
	if summary.OverMax > 0 {
		o.complain(fmt.Sprintf("Deletions stopped due to --max-delete limit (%d skipped)", summary.OverMax))
	}
	o.totals.found = summary.Found
	if o.level("stats") > 1 {
		o.info(o.statistics())
	}
	if o.level("stats") > 0 {
		o.info(o.closingLines())
	} else {
		o.log.add(fmt.Sprintf("sent %s bytes  received 0 bytes  total size %s", o.amount(o.sent()), o.amount(o.totals.found.Bytes)))
	}
}

// escape writes what a terminal might act on as \#ooo, as rsync does.
func (o *output) escape(name string) string {
	var out strings.Builder
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		safe := r == '\t' || !unicode.IsControl(r) && (r < utf8.RuneSelf || o.utf8 && size > 1) || r >= utf8.RuneSelf && o.command != nil && o.saying.eightBit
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
