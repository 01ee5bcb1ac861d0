package lab

import (
	"testing"
	"time"
)

func TestPercentiles(t *testing.T) {
	var all, slow latencies
	for micros := range time.Duration(500) {
		all.add((micros + 1) * time.Microsecond)
		slow.add((micros + 1) * time.Second)
	}
	all.merge(&slow)
	for share, want := range map[float64]int{.001: 1, .25: 250, .5: 500, .501: 1e6, .99: 490e6, 1: 500e6} {
		if got := all.percentile(share); got > want || got < want-want/256 {
			t.Errorf("percentile %v is %d, want %d", share, got, want)
		}
	}
}
