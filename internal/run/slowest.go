package run

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"ringsync/internal/model/event"
)

// slowest makes one meter show whichever of several runs is furthest behind.
type slowest struct {
	// shown may be nil, and then so are the runs' meters.
	shown *event.Meter

	mu     sync.Mutex
	meters []*event.Meter
}

// add returns the meter for one more run.
func (s *slowest) add() *event.Meter {
	if s.shown == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.meters = append(s.meters, &event.Meter{})
	return s.meters[len(s.meters)-1]
}

// remove is for a run that has ended.
func (s *slowest) remove(ended *event.Meter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.meters = slices.DeleteFunc(s.meters, func(m *event.Meter) bool { return m == ended })
}

// start keeps shown current until stop is called.
func (s *slowest) start() (stop func()) {
	if s.shown == nil {
		return func() {}
	}
	return event.Every(context.Background(), 100*time.Millisecond, s.update)
}

func (s *slowest) update() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.meters) > 0 {
		var readings []event.Reading
		for _, meter := range s.meters {
			readings = append(readings, meter.Inspect())
		}
		last := slices.MinFunc(readings, func(a, b event.Reading) int { return cmp.Compare(a.Bytes-a.Unwritten, b.Bytes-b.Unwritten) })
		if s.shown.ShowWork(last); last.Counted { // by a far source
			s.shown.ShowTotals(last)
		}
	}
}
