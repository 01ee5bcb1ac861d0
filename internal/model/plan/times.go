package plan

import "ringsync/internal/model/meta"

type timeVerdict int

const (
	timesDiffer timeVerdict = iota
	timesMatch              // as nearly as the destination can say
	timesUnsure             // the destination cannot hold the source's time at all
	timesNeedTraits
)

// IsExtremeDate reports a date that some filesystems cannot hold. All of them hold
// those from FAT's first day to the end of 32-bit time.
func IsExtremeDate(t meta.Time) bool {
	const earliest, latest = 315_619_200, 1<<31 - 1
	return t.Sec < earliest || t.Sec > latest
}

// compareTimes judges the mtime of a copy.
func (c *Comparison) compareTimes(fs Traits, want meta.Time, copied *meta.Stat) timeVerdict {
	have := copied.Mtime
	switch {
	case want == have, c.WholeSeconds && max(want.Sec-have.Sec, have.Sec-want.Sec) <= c.Window:
		return timesMatch
	case c.WholeSeconds:
		return timesDiffer
	case IsExtremeDate(want):
		return timesUnsure
	}

	behind := want.Sec - have.Sec
	mayBeRounded := behind >= 0 && behind <= 1 && have.Nsec%100 == 0
	if !mayBeRounded && fs.Native {
		return timesDiffer
	}
	if !fs.Learned {
		return timesNeedTraits
	}
	precision := fs.Precision
	if fs.Guessed {
		precision = max(precision, apparentPrecision(copied))
	}
	switch {
	case precision == 0:
		return timesUnsure
	case mayBeRounded && nanoseconds(want)/precision*precision == nanoseconds(have):
		return timesMatch
	}
	return timesDiffer
}

func nanoseconds(t meta.Time) int64 { return t.Sec*1e9 + t.Nsec }

// apparentPrecision reads the precision off the change time, which the
// filesystem chose itself.
func apparentPrecision(st *meta.Stat) int64 {
	for _, precision := range [...]int64{1e9, 1e7, 100} {
		if st.Ctime.Nsec%precision == 0 && st.Mtime.Nsec%precision == 0 {
			return precision
		}
	}
	return 1
}

// IsNewer reports whether a was changed later than b.
func (c *Comparison) IsNewer(a, b *meta.Stat) bool {
	if c.WholeSeconds {
		return a.Mtime.Sec-b.Mtime.Sec > c.Window
	}
	return a.Mtime.Compare(b.Mtime) > 0
}

// mayBeNewer gives a the benefit of the window, since a clock that is off by less could hide that it is.
func (c *Comparison) mayBeNewer(a, b *meta.Stat) bool {
	if c.WholeSeconds {
		return b.Mtime.Sec-a.Mtime.Sec < c.Window
	}
	return c.IsNewer(a, b)
}
