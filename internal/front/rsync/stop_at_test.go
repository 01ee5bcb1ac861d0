package rsync

import (
	"testing"
	"time"
)

func TestStopAtIsTheNextTimeThatFits(t *testing.T) {
	now := time.Date(2025, 4, 10, 14, 30, 20, 0, time.UTC)
	for spelled, want := range map[string]string{
		"2030-12-31T23:59": "2030-12-31 23:59", "30/1/2": "2030-01-02 00:00", "1-30": "2026-01-30 00:00", "2-29": "2028-02-29 00:00",
		"14:00": "2025-04-11 14:00", "15:05": "2025-04-10 15:05", ":59": "2025-04-10 14:59", ":30": "2025-04-10 15:30",
		"1": "2025-05-01 00:00", "31": "2025-05-31 00:00", "10T16": "2025-04-10 16:00",
		"2001-01-01T00:00": "", "2025-04-10T14:30": "", "2-30": "", "24:00": "", "1:60": "", "x": "", "": "",
	} {
		got, err := nextTime(spelled, now)
		if (err != nil) != (want == "") || err == nil && got.Format("2006-01-02 15:04") != want {
			t.Errorf("%q: got %v, %v; want %q", spelled, got, err, want)
		}
	}
}
