// Package progress draws how far a run has come, on one line.
package progress

import (
	"context"
	"time"

	"ringsync/internal/model/event"
)

const (
	delay   = 500 * time.Millisecond // a shorter run needs no display
	refresh = 200 * time.Millisecond

	// The first line in a log waits until there is an estimate.
	logDelay, logEvery = 2 * time.Second, 10 * time.Second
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
	Verb   string // what the run does when it is in no phase, and is not copying
	Reads  Rereading
	// IsLog says that each line stays. They are then rare, and have no bar.
	IsLog bool
}

// Start draws the meter until stop is called, which removes the line.
func (d Display) Start(m *event.Meter) (stop func()) {
	past := history{began: time.Now()}
	past.add(past.began, m.Inspect())
	var drawn time.Time
	stopDrawing := event.Every(context.Background(), refresh, func() {
		now, reading := time.Now(), m.Inspect()
		if reading.Resting {
			past = history{began: now}
		} else if past.add(now, reading); now.Sub(past.began) >= delay {
			if !d.IsLog || now.Sub(past.began) >= logDelay && now.Sub(drawn) >= logEvery {
				d.Screen.Status(d.line(&past, d.Screen.Width()))
				drawn = now
			}
			return
		}
		d.Screen.Status("")
	})
	return func() { stopDrawing(); d.Screen.Status("") }
}
