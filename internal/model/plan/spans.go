package plan

import (
	"cmp"
	"slices"

	"ringsync/internal/model/meta"
)

// Instant counts nanoseconds since 1970. It ends a century or so to either side, which leaves room to add and subtract.
type Instant int64

// InstantOf returns the nearest Instant.
func InstantOf(t meta.Time) Instant {
	const farthest = 1 << 32
	return Instant(min(max(t.Sec, -farthest), farthest)*1e9 + t.Nsec)
}

// latest is InstantOf for a time that a filesystem may have rounded down to its second.
func latest(t meta.Time) Instant {
	if t.Nsec == 0 {
		t.Nsec = 1e9 - 1
	}
	return InstantOf(t)
}

// Span is a first and a last instant.
type Span [2]Instant

// Spans is in order, and none overlap.
type Spans []Span

// Has reports whether one of them holds t.
func (s Spans) Has(t Instant) bool { return s.Covers(Span{t, t}) }

// Covers reports whether one of them holds all of part.
func (s Spans) Covers(part Span) bool {
	i, _ := slices.BinarySearchFunc(s, part[1], func(span Span, t Instant) int { return cmp.Compare(span[1], t) })
	return i < len(s) && s[i][0] <= part[0]
}

// With returns the union. To stay within most spans, it closes the narrowest gaps.
func (s Spans) With(most int, more ...Span) Spans {
	all := slices.Concat(s, more)
	slices.SortFunc(all, func(a, b Span) int { return cmp.Compare(a[0], b[0]) })
	if all = all.joined(0); len(all) <= most {
		return all
	}
	gaps := make([]Instant, len(all)-1)
	for i := range gaps {
		gaps[i] = all[i+1][0] - all[i][1]
	}
	slices.Sort(gaps)
	return all.joined(gaps[len(all)-most-1])
}

func (s Spans) joined(widestGap Instant) (joined Spans) {
	for _, span := range s {
		if last := len(joined) - 1; last >= 0 && span[0]-joined[last][1] <= widestGap {
			joined[last][1] = max(joined[last][1], span[1])
		} else {
			joined = append(joined, span)
		}
	}
	return joined
}
