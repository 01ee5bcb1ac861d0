package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"ringsync/internal/model/text"
)

func (q request) verb() string {
	if q.write {
		return "write"
	}
	return "read"
}

// place names the file and the chunk, briefly enough for the margin.
func (q request) place() string {
	const mostLetters = 20
	name, offset := []rune(text.Quote(q.file)), ""
	if q.offset > 0 {
		offset = " at " + text.Size(q.offset)
	}
	if room := max(mostLetters-len(offset), 4); len(name) > room {
		name = append(name[:room-1], '…')
	}
	return string(name) + offset
}

func (q request) outcome() string {
	switch {
	case q.completed.IsZero():
		return "no answer"
	case q.result < 0:
		return unix.ErrnoName(unix.Errno(-q.result))
	case q.result < q.length:
		return text.Size(int64(q.result)) + ", short"
	}
	return text.Size(int64(q.result))
}

func duration(d time.Duration) string {
	switch {
	case d == 0:
		return "0"
	case d < time.Millisecond:
		return fmt.Sprintf("%d µs", d.Microseconds())
	case d.Round(time.Millisecond) < time.Second:
		return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.4g s", d.Seconds())
}

// totals counts what is drawn.
func (r Run) totals() string {
	if len(r.requests) == 0 {
		return "nothing was read or written"
	}
	var names []string
	for _, c := range r.calls {
		names = append(names, c.name)
	}
	first, last := r.span()
	return fmt.Sprintf("%d requests in %s. System calls: %s.", len(r.requests), duration(last.Sub(first)), cmp.Or(tally(names), "none"))
}

// tally counts each name, as in "2 pread, 1 pwrite".
func tally(all []string) string {
	var names []string
	counts := map[string]int{}
	for _, name := range all {
		if counts[name]++; counts[name] == 1 {
			names = append(names, name)
		}
	}
	for i, name := range names {
		names[i] = fmt.Sprintf("%d %s", counts[name], name)
	}
	return strings.Join(names, ", ")
}

// warnings say what the run's panel cannot show.
func (r Run) warnings() (lines []string) {
	if r.omitted > 0 {
		lines = append(lines, fmt.Sprintf("Only the first %d of %s requests are drawn and counted.", len(r.requests), humanize.Comma(int64(len(r.requests)+r.omitted))))
	}
	if r.lacksSteps {
		lines = append(lines, "The run went on to flush or name files after the picture ends.")
	}
	if slices.ContainsFunc(r.requests, func(q request) bool { return q.submitted.IsZero() && !q.completed.IsZero() }) {
		lines = append(lines, "No system call submitted the lanes that stay grey. A kernel thread took them, at an unknown time.")
	}
	return lines
}
