package iostats

import (
	"slices"
	"testing"
	"time"

	"ringsync/engine"
)

func TestLinesEndWithTheirTimeAndLeaveRWOut(t *testing.T) {
	var lines []string
	start := time.Unix(100, 0)
	r := Recorder{Start: start, Trace: func(line string) { lines = append(lines, line) }}
	r.Record(engine.Event{Kind: engine.Queued, Ring: 3, FD: 4, Length: 6, Linked: true, Time: start.Add(25 * time.Microsecond)})
	r.Record(engine.Event{Kind: engine.Called, Ring: -1})
	r.Record(engine.Event{Kind: engine.Entered, Ring: 3, Submitted: 2, WaitedFor: 1, Began: start.Add(time.Second), Time: start.Add(1500 * time.Millisecond)})
	want := []string{
		"ring=3 sqe   pair=0 READ        fd=4 offset=0 length=6 IO_LINK time=0.000025",
		"ring=3 enter submitted=2 waited-for=1 time=1.500000 took=0.500000",
	}
	if !slices.Equal(lines, want) {
		t.Errorf("got %q, want %q", lines, want)
	}
}
