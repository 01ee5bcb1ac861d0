package snapshot

import (
	"strings"
	"testing"
	"time"

	"ringsync/internal/request"
)

// parse reads "2024-01-31T23 failed". The zone, if there is one, follows the hour.
func parse(t *testing.T, spelled string) Snapshot {
	when, state, _ := strings.Cut(spelled, " ")
	for _, layout := range []string{"2006-01-02", "2006-01-02T15", "2006-01-02T15-07", time.RFC3339} {
		if parsed, err := time.Parse(layout, when); err == nil {
			_, s := stateOf("." + state)
			return Snapshot{parsed, s}
		}
	}
	t.Fatalf("bad time %s", when)
	return Snapshot{}
}

func TestRetain(t *testing.T) {
	// Each row is "snapshot = reasons", from the oldest on. The one that is "latest" has just been made.
	for name, c := range map[string]struct {
		keep request.Keep
		rows []string
	}{
		"no rule keeps all that is finished": {request.Keep{}, []string{
			"2024-01-01 = all", "2024-01-02 failed = all", "2024-01-03 unfinished =", "2024-01-04 removing =", "2024-01-05 = latest all"}},
		"last": {request.Keep{Last: 2}, []string{
			"2024-01-01T01 =", "2024-01-01T02 = last", "2024-01-01T03 = latest last"}},
		"days without a snapshot do not count": {request.Keep{Daily: 3}, []string{
			"2024-01-01 =", "2024-01-02 = daily", "2024-03-01T01 =", "2024-03-01T23 = daily", "2024-09-01 = latest daily"}},
		"a day is that of the snapshot's zone": {request.Keep{Daily: 2}, []string{
			"2024-01-01T09-08 =", "2024-01-01T23-08 = daily", "2024-01-02T01-08 = latest daily"}},
		"a week runs from Monday, across the new year": {request.Keep{Weekly: 2}, []string{
			"2024-12-28 =", "2024-12-29 = weekly", "2024-12-30 =", "2025-01-05 = latest weekly"}},
		"the same month of another year": {request.Keep{Monthly: 2}, []string{
			"2023-01-30 =", "2023-01-31 = monthly", "2024-01-01 = latest monthly"}},
		"hours": {request.Keep{Hourly: 2}, []string{
			"2024-01-01T03 =", "2024-01-02T03:10:00Z =", "2024-01-02T03:50:00Z = hourly", "2024-01-03T03 = latest hourly"}},
		"a span goes back from the newest, and leaves out its start": {request.Keep{Within: request.Span{Months: 1, Days: 2, Hours: 3}}, []string{
			"2024-02-03T09 =", "2024-02-03T10 = within", "2024-02-20 failed = within", "2024-03-05T12 = latest within"}},
		"rules overlap": {request.Keep{Last: 1, Daily: 2, Yearly: 2}, []string{
			"2022-06-01 =", "2023-06-01 = yearly", "2024-01-01 =", "2024-01-02 = daily", "2024-01-03 = latest last daily yearly"}},
		"a rule with room keeps the oldest": {request.Keep{Monthly: 4, Yearly: request.Unlimited}, []string{
			"2024-01-02 = oldest", "2024-01-03 =", "2024-01-04 = latest monthly yearly"}},
		"failed ones push no clean one out": {request.Keep{Last: 2}, []string{
			"2024-01-01 =", "2024-01-02 = last", "2024-01-03 failed =", "2024-01-04 failed = last", "2024-01-05 = latest last"}},
		"a failed one stands for a day that has no later one": {request.Keep{Daily: 3}, []string{
			"2024-01-01T01 = daily", "2024-01-01T02 failed = daily", "2024-01-02 failed = daily", "2024-01-03T01 failed =", "2024-01-03T02 = latest daily"}},
		"a clock that was ahead uses up no rule": {request.Keep{Last: 2}, []string{
			"2024-01-01 =", "2024-01-02 = last", "2024-01-03 = latest last", "2040-01-01 = future", "2040-01-02 failed = future"}},
		"a clock that is behind removes nothing": {request.Keep{Last: 1}, []string{
			"1970-01-01 = latest last", "2024-01-01 = future", "2024-01-02 = future"}},
	} {
		t.Run(name, func(t *testing.T) {
			var latest Snapshot
			var others []Snapshot
			for _, row := range c.rows {
				if spelled, reasons, _ := strings.Cut(row, " ="); strings.Contains(reasons, "latest") {
					latest = parse(t, spelled)
				} else {
					others = append(others, parse(t, spelled))
				}
			}
			verdicts := retain(c.keep, latest, others, func(s Snapshot) bool { return s.State == Clean })
			for i, row := range c.rows {
				_, want, _ := strings.Cut(row, " =")
				if got := strings.Join(verdicts[i].Reasons, " "); got != strings.TrimSpace(want) {
					t.Errorf("%s: got %q", row, got)
				}
			}
		})
	}
}

func TestNewNames(t *testing.T) {
	for _, c := range []struct{ why, now, other, taken, want string }{
		{why: "the hour before clocks go back", now: "2024-10-27T02:30:00.9+02:00", want: "2024-10-27T003000Z"},
		{why: "the same hour again", now: "2024-10-27T02:30:00+01:00", want: "2024-10-27T013000Z"},
		{why: "one second twice", now: "2024-01-01", other: "2024-01-01", want: "2024-01-01T000001Z"},
		{why: "a name that has been freed", now: "2024-01-01", other: "2024-01-01T00:00:01Z", want: "2024-01-01T000002Z"},
		{why: "a wrong clock is not followed", now: "2024-01-01", other: "2040-01-01", want: "2024-01-01T000000Z"},
		{why: "the user's own name", now: "2024-01-01", taken: "2024-01-01T000000Z", want: "2024-01-01T000001Z"},
	} {
		var others []Snapshot
		if c.other != "" {
			others = append(others, parse(t, c.other))
		}
		made := Snapshot{freeTime(parse(t, c.now).Time, others, func(id string) bool { return id == c.taken }), Clean}
		if made.Name() != c.want {
			t.Errorf("%s: got %s, want %s", c.why, made.Name(), c.want)
		}
	}
}
