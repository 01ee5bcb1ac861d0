package progress

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"ringsync/internal/model/event"
)

// Slowest makes one meter show whichever of several runs is furthest behind.
type Slowest struct {
	// Shown may be nil, and then so are the runs' meters.
	Shown *event.Meter

	mu     sync.Mutex
	meters []*event.Meter
}

// Add returns the meter for one more run.
func (s *Slowest) Add() *event.Meter {
	if s.Shown == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.meters = append(s.meters, &event.Meter{})
	return s.meters[len(s.meters)-1]
}

// Remove is for a run that has ended.
func (s *Slowest) Remove(ended *event.Meter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.meters = slices.DeleteFunc(s.meters, func(m *event.Meter) bool { return m == ended })
}

// Start keeps Shown current until stop is called.
func (s *Slowest) Start() (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for s.Shown != nil {
			select {
			case <-stopped:
				return
			case <-time.After(refresh / 2):
				s.update()
			}
		}
	}()
	return func() { close(stopped) }
}

func (s *Slowest) update() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.meters) > 0 {
		s.Shown.ShowWork(slices.MinFunc(s.meters, func(a, b *event.Meter) int { return cmp.Compare(a.Read().Bytes, b.Read().Bytes) }).Read())
	}
}
