package send

import (
	"testing"
	"time"
)

// settledFlight returns the most that is on its way, once a link of that kind has been in use for a while.
func settledFlight(roundTrip time.Duration, bytesPerSecond int64) (most int64) {
	const piece, pieces = 512 << 10, 400
	var f flight
	var credits []time.Time
	now := time.Unix(1, 0)
	free := now
	for i := range pieces {
		for f.hasRoom() {
			f.send(piece, func() time.Time { return now })
			if free.Before(now) {
				free = now
			}
			free = free.Add(piece * time.Second / time.Duration(bytesPerSecond))
			credits = append(credits, free.Add(roundTrip))
		}
		if i > pieces/2 {
			most = max(most, f.sent-f.credited)
		}
		now, credits = credits[0], credits[1:]
		f.credit(piece, now)
	}
	return most
}

func TestFlightIsWhatTheLinkNeeds(t *testing.T) {
	for _, link := range []struct {
		roundTrip            time.Duration
		rate, least, highest int64
	}{
		{0, 500 << 20, 4 << 20, 6 << 20},
		{300 * time.Millisecond, 1 << 20, 4 << 20, 7 << 20},
		{50 * time.Millisecond, 300 << 20, 16 << 20, 40 << 20},
	} {
		if got := settledFlight(link.roundTrip, link.rate); got < link.least || got > link.highest {
			t.Errorf("%+v: %d bytes in flight", link, got)
		}
	}
}
