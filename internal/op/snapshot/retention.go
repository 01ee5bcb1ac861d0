package snapshot

import (
	"fmt"
	"slices"
	"time"

	"ringsync/internal/request"
)

// Verdict is what becomes of one snapshot.
type Verdict struct {
	Snapshot
	// Reasons says why it stays. With none, it goes.
	Reasons []string
}

// Stays reports a snapshot that is kept.
func (v Verdict) Stays() bool { return len(v.Reasons) > 0 }

// The reasons beside the names of the rules. All are promised to programs.
const (
	reasonLatest = "latest"
	reasonAll    = "all"
	reasonFuture = "future"
	reasonOldest = "oldest"
	reasonWithin = "within"

	reasonHeld       = "held"
	reasonLastClean  = "last-clean"
	reasonLastCopy   = "last-copy"
	reasonUnfinished = "unfinished"
)

// rule keeps the newest snapshot of each of the last periods that have one.
type rule struct {
	name    string
	periods int
	period  func(time.Time) string
}

func rules(k request.Keep) []rule {
	by := func(layout string) func(time.Time) string {
		return func(t time.Time) string { return t.Format(layout) }
	}
	week := func(t time.Time) string { return fmt.Sprint(t.ISOWeek()) }
	return []rule{
		{"last", k.Last, by(time.RFC3339)}, {"hourly", k.Hourly, by("2006-01-02T15")}, {"daily", k.Daily, by(time.DateOnly)},
		{"weekly", k.Weekly, week}, {"monthly", k.Monthly, by("2006-01")}, {"yearly", k.Yearly, by("2006")},
	}
}

// pick takes snapshots from the newest on. hasRoom says that there were too few periods.
func (r rule) pick(snapshots []*Verdict) (picked []*Verdict, hasRoom bool) {
	seen := map[string]bool{}
	for _, s := range snapshots {
		if period := r.period(s.Time); !seen[period] && len(seen) < r.periods {
			seen[period] = true
			picked = append(picked, s)
		}
	}
	return picked, len(seen) < r.periods
}

// retain judges latest, which is finished, and the others. isFull picks those that count in full.
// The verdicts go from the oldest to the newest.
func retain(keep request.Keep, latest Snapshot, others []Snapshot, isFull func(Snapshot) bool) []Verdict {
	verdicts := []Verdict{{latest, []string{reasonLatest}}}
	for _, s := range others {
		verdicts = append(verdicts, Verdict{Snapshot: s})
	}
	slices.SortStableFunc(verdicts, func(a, b Verdict) int { return a.Time.Compare(b.Time) })

	var counted []*Verdict
	for i := range slices.Backward(verdicts) {
		switch v := &verdicts[i]; {
		case v.State == Unfinished, v.State == Removing:
		case v.Time.After(latest.Time): // either clock may be the wrong one
			v.add(reasonFuture)
		case keep == request.Keep{}:
			v.add(reasonAll)
		default:
			counted = append(counted, v)
		}
	}
	for _, r := range rules(keep) {
		r.apply(counted, isFull)
	}
	if span := keep.Within; span != (request.Span{}) {
		since := latest.Time.AddDate(-span.Years, -span.Months, -span.Days).Unix() - int64(span.Hours)*3600
		for _, v := range counted {
			if v.Time.Unix() > since {
				v.add(reasonWithin)
			}
		}
	}
	return verdicts
}

// apply counts the full snapshots by themselves, so that no other pushes one out.
func (r rule) apply(snapshots []*Verdict, isFull func(Snapshot) bool) {
	full := slices.DeleteFunc(slices.Clone(snapshots), func(v *Verdict) bool { return !isFull(v.Snapshot) })
	picked, hasRoom := r.pick(full)
	for _, v := range picked {
		v.add(r.name)
	}
	if hasRoom && len(full) > 0 && !slices.Contains(picked, full[len(full)-1]) {
		full[len(full)-1].add(reasonOldest)
	}
	picked, _ = r.pick(snapshots)
	for _, v := range picked {
		if !isFull(v.Snapshot) {
			v.add(r.name)
		}
	}
}

func (v *Verdict) add(reason string) {
	if !slices.Contains(v.Reasons, reason) {
		v.Reasons = append(v.Reasons, reason)
	}
}
