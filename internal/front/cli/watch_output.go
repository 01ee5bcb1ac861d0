package cli

import (
	"fmt"
	"sync"
	"time"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
)

// namesPerRound keeps a round on one screen.
const namesPerRound = 10

// roundNames gathers what a round of a watch changes, for a person who looks on.
type roundNames struct {
	mu    sync.Mutex
	lines []string
	more  int
}

// listen adds it to those who hear of the actions.
func (n *roundNames) listen(sink *event.Sink) {
	others := sink.Action
	sink.Action = func(a event.Action) {
		if n.add(a); others != nil {
			others(a)
		}
	}
}

func (n *roundNames) add(a event.Action) {
	if !a.Verb.Changes() || a.Verb == event.Repair && a.Type == meta.Directory { // most saves give the directory a new time
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.lines) < namesPerRound {
		n.lines = append(n.lines, actionRecord(a, "").Text())
	} else {
		n.more++
	}
}

// take returns the lines that end a round, of which the summary is the last.
func (n *roundNames) take(now time.Time, summary string) []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	lines := n.lines
	if n.more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", n.more))
	}
	lines = append(lines, summary)
	for i, line := range lines {
		lines[i] = now.Format(time.TimeOnly) + " " + line
	}
	n.lines, n.more = nil, 0
	return lines
}
