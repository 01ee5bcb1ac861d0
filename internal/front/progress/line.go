package progress

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/width"

	"ringsync/internal/model/event"
	"ringsync/internal/model/text"
)

const gap = "  "

// line leaves out the least useful parts until the rest fit.
func (d Display) line(h *history, columns int) string {
	const leastName = 20
	now := h.last()
	bar, barColumns := d.bar(now, columns)
	room := columns - 1 - barColumns // a character in the last column would wrap

	name, forName := "", 0
	if now.Current.Path != "" && now.Current == h.ago(2*refresh).Current { // names that fly past cannot be read
		name = text.Quote(now.Current.Path)
		forName = len(gap) + min(columnsOf(name), leastName)
	}
	parts := slices.DeleteFunc(d.parts(h), func(part string) bool { return part == "" })
	const beforeName = 3
	for len(parts) > 1 && len(strings.Join(parts, gap)) > room || len(parts) > beforeName && len(strings.Join(parts, gap)) > room-forName {
		parts = parts[:len(parts)-1]
	}
	line := strings.Join(parts, gap)
	if name = lastColumns(name, room-len(line)-len(gap)); name != "" {
		return bar + line + gap + name
	}
	return bar + line[:min(len(line), max(room, 0))]
}

// parts come in the order of their use to a person.
func (d Display) parts(h *history) []string {
	now := h.last()
	spent := "for " + clock(now.at.Sub(h.began))
	verb, phase := d.verb(h)
	switch {
	case phase == event.Reconnecting, phase == event.Phases && now.TotalFiles == 0 && now.TotalBytes == 0:
		return []string{verb, spent}
	case phase == event.Surveying:
		return []string{verb, humanize.Comma(now.Surveyed) + " seen", spent}
	case phase == event.Deleting:
		return []string{verb, humanize.Comma(now.Removed) + " gone", spent}
	}

	bytes, files := text.Size(now.safe), humanize.Comma(now.Files)
	if now.Counted || now.TotalFiles > now.Files {
		more := "+"
		if now.Counted {
			more = ""
		}
		bytes, files = bytes+"/"+text.Size(now.TotalBytes)+more, files+"/"+humanize.Comma(now.TotalFiles)+more
	}
	if left := h.left(d.Reads); left > 0 {
		spent = clock(left+time.Second-1) + " left"
	}
	rate := ""
	if now.moved() > 0 {
		rate = text.Size(int64(h.rate())) + "/s"
	}
	if files += " files"; files == "1 files" {
		files = "1 file"
	}
	if h.rate() < 1 {
		return []string{verb, bytes, spent, files, rate}
	}
	return []string{verb, bytes, spent, rate, files}
}

// verb returns event.Phases for the run's main work.
func (d Display) verb(h *history) (string, event.Phase) {
	now := h.last()
	isCopying := now.Copied > h.ago(time.Second).Copied
	words := [event.Phases]string{
		event.Reconnecting: "waiting to log in again", event.Surveying: "checking what to delete", event.ReadingBack: "reading back",
		event.Flushing: "flushing", event.Comparing: "comparing", event.Deleting: "deleting",
	}
	for phase := range event.Phases {
		switch isReading := phase == event.ReadingBack || phase == event.Comparing; {
		case !now.In[phase]:
		case isReading && isCopying, phase == event.Flushing && isCopying: // each comes and goes many times a second
		case isReading:
			return words[phase] + " (" + text.Size(now.Reread) + " read)", phase
		default:
			return words[phase], phase
		}
	}
	if isCopying || now.Copied > 0 && now.InHand > 0 { // a large file waits for the device between its parts
		return "copying", event.Phases
	}
	return d.Verb, event.Phases
}

// bar has a width that depends only on the screen's, so that the rest of the line stands still.
func (d Display) bar(now *sample, columns int) (bar string, barColumns int) {
	cells := min(columns/40*10-10, 30)
	if cells <= 0 || d.IsLog || !now.Counted || now.TotalFiles == 0 || now.In[event.Surveying] || now.In[event.Deleting] {
		return "", 0
	}
	done := float64(now.safe) + float64(now.Files)*bytesPerFile
	total := float64(now.TotalBytes) + float64(now.TotalFiles)*bytesPerFile
	if d.Reads == All {
		done, total = done+float64(min(now.Reread, now.totalData())), total+float64(now.totalData())
	}
	filled := int(float64(cells) * min(ratio(done, total, 0), 1))
	if bar = strings.Repeat("=", filled); d.Colour {
		bar = "\x1b[32m" + bar + "\x1b[0m"
	}
	return "[" + bar + strings.Repeat(" ", cells-filled) + "]" + gap, cells + len("[]") + len(gap)
}

// clock drops the digits that an estimate does not have.
func clock(d time.Duration) string {
	switch seconds := int(d.Seconds()); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", seconds)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
	}
}

// columnsOf may count too many, as for an accent of its own, but a line that is too short does no harm.
func columnsOf(s string) (columns int) {
	const variation = '\ufe0f' // makes the character before it a wide picture
	for _, r := range s {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth || r == variation {
			columns++
		}
		columns++
	}
	return columns
}

// lastColumns keeps the end of a path, which says most. It returns nothing if too little would be left.
func lastColumns(path string, room int) string {
	const cut, least = "...", 8
	over := columnsOf(path) - room
	if over <= 0 {
		return path
	}
	over += len(cut)
	for i, r := range path {
		if over <= 0 && room >= least {
			return cut + path[i:]
		}
		over -= columnsOf(string(r))
	}
	return ""
}
