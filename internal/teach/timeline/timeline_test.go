package timeline

import (
	"encoding/xml"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/model/event"
	"ringsync/internal/test/testenv"
)

func at(micros int) time.Time { return time.Unix(1, int64(micros)*1000) }

func record(file string, events ...engine.Event) Run {
	r := NewRecorder(func(int) string { return file })
	for _, e := range events {
		r.Record(e)
	}
	return r.Run("run")
}

func pread(from, to int) engine.Event {
	return engine.Event{Kind: engine.Called, Ring: -1, Began: at(from), Time: at(to)}
}

type shape struct {
	Class string  `xml:"class,attr"`
	Width string  `xml:"width,attr"`
	X     float64 `xml:"x,attr"`
}

type drawing struct {
	Texts []string `xml:"text"`
	Rects []shape  `xml:"rect"`
}

func draw(t *testing.T, runs ...Run) (d drawing) {
	testenv.Check(t, xml.Unmarshal([]byte(SVG("title", runs...)), &d))
	return d
}

// bars returns those whose first class is one of these, but for the legend's.
func (d drawing) bars(classes ...string) []shape {
	lanes := d.Rects[slices.IndexFunc(d.Rects, func(s shape) bool { return s.Class == "stripe" }):]
	return slices.DeleteFunc(slices.Clone(lanes), func(s shape) bool { return !slices.Contains(classes, strings.Fields(s.Class)[0]) })
}

func (d drawing) expectText(t *testing.T, want string) {
	t.Helper()
	if !slices.ContainsFunc(d.Texts, func(s string) bool { return strings.Contains(s, want) }) {
		t.Errorf("no %q in %q", want, d.Texts)
	}
}

func TestARequestIsSubmittedByTheCallThatTookIt(t *testing.T) {
	const cancelled = -int(unix.ECANCELED)
	run := record("f",
		engine.Event{Kind: engine.Entered, Ring: 1, Submitted: 1, Began: at(0), Time: at(1)}, // tries the ring out
		engine.Event{Kind: engine.Queued, Ring: 1, Length: 9, Linked: true, Time: at(2)},
		engine.Event{Kind: engine.Queued, Ring: 2, Length: 5, Time: at(3)},
		engine.Event{Kind: engine.Queued, Ring: 1, Length: 9, Write: true, Time: at(4)},
		engine.Event{Kind: engine.Entered, Ring: 1, Submitted: 1, Began: at(5), Time: at(6)},
		engine.Event{Kind: engine.Entered, Ring: 1, Submitted: 1, Began: at(7), Time: at(8)},
		engine.Event{Kind: engine.Completed, Ring: 1, Write: true, Result: cancelled, Time: at(9)},
		engine.Event{Kind: engine.Completed, Ring: 1, Result: 4, Time: at(10)},
	)
	want := []request{
		{file: "f", length: 9, result: 4, queued: at(2), submitted: at(5), completed: at(10), read: noLane},
		{file: "f", length: 5, queued: at(3), read: noLane},
		{file: "f", length: 9, result: cancelled, queued: at(4), submitted: at(7), completed: at(9), write: true, read: 0, linked: true},
	}
	if !reflect.DeepEqual(run.requests, want) {
		t.Errorf("got %+v\nwant %+v", run.requests, want)
	}
	for _, words := range []string{"3 requests in 8 µs. System calls: 2 io_uring_enter.", "4 B, short", "no answer", "ECANCELED"} {
		draw(t, run).expectText(t, words)
	}
}

func TestALinkedWriteIsDrawnAfterItsRead(t *testing.T) {
	for name, c := range map[string]struct {
		readAnswers, writeResult int
		want                     []shape
	}{
		"collected together": {40, 9, []shape{{"read guessed", "250.0", plotFrom}, {"write guessed", "250.0", plotFrom + 250}}},
		"collected apart":    {8, 9, []shape{{"read guessed", "50.0", plotFrom}, {"write guessed", "450.0", plotFrom + 50}}},
		"cancelled":          {40, -int(unix.ECANCELED), []shape{{"read guessed", "250.0", plotFrom}}},
	} {
		d := draw(t, record("f",
			engine.Event{Kind: engine.Queued, Length: 9, Linked: true, Time: at(0)},
			engine.Event{Kind: engine.Queued, Length: 9, Write: true, Time: at(0)},
			engine.Event{Kind: engine.Entered, Submitted: 2, Began: at(0), Time: at(1)},
			engine.Event{Kind: engine.Completed, Result: 9, Time: at(c.readAnswers)},
			engine.Event{Kind: engine.Completed, Write: true, Result: c.writeResult, Time: at(40)},
		))
		if got := d.bars("read", "write"); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestFlushesAndNamingsFollowTheRequests(t *testing.T) {
	r := NewRecorder(func(int) string { return "f" })
	r.Record(pread(0, 4))
	r.RecordStep(event.DiskStep{Stage: event.FlushContent, Call: "fsync", Began: at(8), Ended: at(16)})
	r.RecordStep(event.DiskStep{Stage: event.GiveName, Began: at(16), Ended: at(20)})
	r.RecordStep(event.DiskStep{Stage: event.FlushNames, Call: "fsync", Began: at(20), Ended: at(40), Failed: true})
	d := draw(t, r.Run("run"))
	want := []shape{{"flush", "100.0", plotFrom + 100}, {"name", "50.0", plotFrom + 200}, {"flush", "250.0", plotFrom + 250}}
	if got := d.bars("flush", "name"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, words := range []string{"requests in 4 µs", "1 fsync", "1 named", "1 failed"} {
		d.expectText(t, words)
	}
	for range maxSteps {
		r.RecordStep(event.DiskStep{Began: at(50), Ended: at(60)})
	}
	draw(t, r.Run("run")).expectText(t, "after the picture ends")
}

func TestASubmissionThatWasNotSeenIsNotInvented(t *testing.T) {
	run := record("f", engine.Event{Kind: engine.Queued, Time: at(0)}, engine.Event{Kind: engine.Completed, Time: at(1)})
	draw(t, run).expectText(t, "at an unknown time")
}

func TestRunsShareOneScale(t *testing.T) {
	d := draw(t, record("f", pread(0, 40)), record("f", pread(1000, 1005), pread(1010, 1020)))
	reads := d.bars("read")
	want := []shape{{"read", "500.0", plotFrom}, {"read", "62.5", plotFrom}, {"read", "125.0", plotFrom + 125}}
	if !slices.Equal(reads, want) {
		t.Errorf("got %v, want %v", reads, want)
	}
}

func TestLanesAreBounded(t *testing.T) {
	run := record("f", slices.Repeat([]engine.Event{pread(0, 1)}, 1000)...)
	draw(t, run).expectText(t, "Only the first 200 of 1,000 requests")
	draw(t, run).expectText(t, "200 pread.")
}

func TestNamesStayText(t *testing.T) {
	for name, want := range map[string]string{
		"<b>&</text>": "<b>&</text>", "a\x01\xff": `"a\x01\xff"`, strings.Repeat("é", 99): strings.Repeat("é", 19) + "…",
	} {
		draw(t, record(name, pread(0, 1))).expectText(t, want)
	}
}
