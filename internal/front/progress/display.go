// Package progress draws how far a run has come, on one line.
package progress

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"ringsync/internal/model/event"
	"ringsync/internal/model/text"
)

const (
	delay   = 500 * time.Millisecond // a shorter run needs no display
	refresh = 200 * time.Millisecond
	// The rate is that of the last few seconds.
	rateSamples = 25
)

// Screen is where the line is drawn.
type Screen interface {
	Width() int
	// Status replaces the line; an empty one removes it.
	Status(line string)
}

// Display describes one run's line.
type Display struct {
	Screen Screen
	Colour bool
	Verb   string // what the run does when it is in no phase
}

// Start draws the meter until stop is called, which removes the line.
func (d Display) Start(m *event.Meter) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		var history []sample
		for wait := delay; ; wait = refresh {
			history = append(history[max(len(history)-rateSamples, 0):], sample{time.Now(), m.Read().Bytes})
			select {
			case <-ctx.Done():
				d.Screen.Status("")
				return
			case <-time.After(wait):
			}
			d.Screen.Status(d.line(m, history[0], d.Screen.Width()))
		}
	}()
	return func() { cancel(); <-done }
}

type sample struct {
	at    time.Time
	bytes int64
}

// line leaves out the least useful parts until the rest fit.
func (d Display) line(m *event.Meter, earlier sample, width int) string {
	r := m.Read()
	files, bytes, totalFiles, totalBytes := r.Files, r.Bytes, r.TotalFiles, r.TotalBytes
	rate := float64(bytes-earlier.bytes) / time.Since(earlier.at).Seconds()
	more, left := "+", ""
	if r.Counted {
		if more = ""; rate >= 1 {
			left = (time.Duration(math.Ceil(min(float64(totalBytes-bytes)/rate, 1e9))) * time.Second).String() + " left"
		}
	}

	parts := []string{
		d.verb(m), text.Size(bytes) + "/" + text.Size(totalBytes) + more, left, text.Size(int64(rate)) + "/s",
		humanize.Comma(files) + "/" + humanize.Comma(totalFiles) + more + " files",
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	width-- // a character in the last column would wrap
	for len(parts) > 1 && len(strings.Join(parts, "  ")) > width {
		parts = parts[:len(parts)-1]
	}
	line := strings.Join(parts, "  ")
	if room := min(width-len(line)-4, 30); room >= 10 && r.Counted && totalBytes > 0 {
		filled := int(float64(room) * float64(bytes) / float64(totalBytes))
		bar := strings.Repeat("=", filled)
		if d.Colour {
			bar = "\x1b[32m" + bar + "\x1b[0m"
		}
		return "[" + bar + strings.Repeat(" ", room-filled) + "]  " + line
	}
	return line[:min(len(line), max(width, 0))]
}

func (d Display) verb(m *event.Meter) string {
	switch {
	case m.IsIn(event.Flushing):
		return "flushing"
	case m.IsIn(event.Verifying):
		return "verifying (" + text.Size(m.Read().Reread) + " read)"
	case m.IsIn(event.Deleting):
		return "deleting"
	}
	return d.Verb
}
