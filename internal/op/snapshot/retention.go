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
		{"last", k.Last, by(time.RFC3339)}, {"daily", k.Daily, by(time.DateOnly)}, {"weekly", k.Weekly, week},
		{"monthly", k.Monthly, by("2006-01")}, {"yearly", k.Yearly, by("2006")},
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

// Retain judges latest, which is clean and has just been made, and the others.
// The verdicts go from the oldest to the newest.
func Retain(keep request.Keep, latest Snapshot, others []Snapshot) []Verdict {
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
		r.apply(counted)
	}
	return verdicts
}

// apply counts the clean snapshots by themselves, so that no failed one pushes a clean one out.
func (r rule) apply(snapshots []*Verdict) {
	clean := slices.DeleteFunc(slices.Clone(snapshots), func(v *Verdict) bool { return v.State != Clean })
	picked, hasRoom := r.pick(clean)
	for _, v := range picked {
		v.add(r.name)
	}
	if hasRoom && !slices.Contains(picked, clean[len(clean)-1]) {
		clean[len(clean)-1].add(reasonOldest)
	}
	picked, _ = r.pick(snapshots)
	for _, v := range picked {
		if v.State == Failed {
			v.add(r.name)
		}
	}
}

func (v *Verdict) add(reason string) {
	if !slices.Contains(v.Reasons, reason) {
		v.Reasons = append(v.Reasons, reason)
	}
}
