package mirror

import (
	"testing"
	"time"
)

func TestNoWorkerIsAddedWhileTheDeviceHoldsThemBack(t *testing.T) {
	for _, isHeld := range []bool{false, true} {
		var c crew
		c.wanted.Store(2)
		ended, looks, most := make(chan struct{}), 0, 2
		idle := &Tuning{Most: func() int { return 64 }, Busy: func() time.Duration {
			c.done.Add(1000 * bytesPerFile)
			if looks++; looks == 20 {
				close(ended)
			}
			return 0
		}}
		c.control(idle, ended, func() bool { return isHeld }, func(workers int) { most = max(most, workers) })
		if (most == 2) != isHeld {
			t.Errorf("held back: %v, and up to %d workers", isHeld, most)
		}
	}
}
