package progress

import (
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"ringsync/internal/model/event"
)

const mib = 1 << 20

// played returns the history of a run that has lasted so many seconds.
func played(seconds int64, at func(second int64) event.Reading) *history {
	h := &history{began: time.Unix(0, 0)}
	for second := range seconds + 1 {
		h.add(time.Unix(second, 0), at(second))
	}
	return h
}

func copying(bytes, total int64) event.Reading {
	return event.Reading{Bytes: bytes, Copied: bytes, Worked: event.Amount{Bytes: bytes}, TotalBytes: total, TotalFiles: 1, Counted: true}
}

func withHoles(r event.Reading, holes int64) event.Reading {
	r.TotalBytes, r.TotalHoles = r.TotalBytes+holes, holes
	return r
}

func TestTimeLeft(t *testing.T) {
	for name, c := range map[string]struct {
		reads Rereading
		at    func(second int64) event.Reading
		want  float64 // after ten seconds
	}{
		"steady":      {at: func(s int64) event.Reading { return copying(s*mib, 100*mib) }, want: 90},
		"not counted": {at: func(s int64) event.Reading { return event.Reading{Files: s, TotalFiles: 100} }},
		"standing":    {at: func(int64) event.Reading { return copying(mib, 100*mib) }},
		"empty files": {want: 30, at: func(s int64) event.Reading {
			return event.Reading{Files: 100 * s, Worked: event.Amount{Files: 100 * s}, TotalFiles: 4000, Counted: true}
		}},
		"a cache that took the first part at once": {at: func(s int64) event.Reading { return copying(min(s, 1)*500*mib+s*mib, 600*mib) }, want: 90},
		"a device that is behind": {want: 90, at: func(s int64) event.Reading {
			r := copying(min(s, 1)*100*mib, 100*mib)
			r.Unwritten = max(r.Bytes-s*mib, 0)
			return r
		}},
		"one changed file among unchanged ones": {want: 90, at: func(s int64) event.Reading {
			r := copying(s*mib, 100_100*mib)
			r.Bytes, r.InHand = r.Bytes+10_000*mib*s, 100*mib
			return r
		}},
		"still to be read back": {reads: All, at: func(s int64) event.Reading { return copying(s*mib, 100*mib) }, want: 190},
		"being read back": {reads: All, want: 90, at: func(s int64) event.Reading {
			r := copying(100*mib, 100*mib)
			r.Reread = s * mib
			return r
		}},
		"compared by content": {reads: Existing, want: 90, at: func(s int64) event.Reading {
			return event.Reading{Reread: s * mib, TotalBytes: 100 * mib, TotalFiles: 1, Counted: true}
		}},
		"a sparse image":            {want: 90, at: func(s int64) event.Reading { return withHoles(copying(s*mib, 100*mib), 1<<40) }},
		"a sparse image, read back": {reads: All, want: 190, at: func(s int64) event.Reading { return withHoles(copying(s*mib, 100*mib), 1<<40) }},
		"after a sparse image": {want: 90, at: func(s int64) event.Reading {
			r := withHoles(copying(s*mib, 100*mib), 1<<40)
			r.Bytes += s / 8 << 40
			return r
		}},
		"holes that were compressed data": {want: 90, at: func(s int64) event.Reading { return withHoles(copying(s*mib, 5*mib), 95*mib) }},
		"after a slow login":              {at: func(s int64) event.Reading { return copying(max(s-7, 0)*mib, 100*mib) }, want: 97},
		"a second try":                    {at: func(s int64) event.Reading { return copying(s%7*mib, 100*mib) }, want: 97},
	} {
		if got := played(10, c.at).left(c.reads).Seconds(); math.Abs(got-c.want) > 1 {
			t.Errorf("%s: %.1f s left, want %.0f", name, got, c.want)
		}
	}
}

func TestLineNamesThePhase(t *testing.T) {
	for phase, want := range [event.Phases]string{
		event.Reconnecting: "waiting to log in again  for 3s", event.Surveying: "checking what to delete  1,000 seen", event.ReadingBack: "reading back (2.0 MiB read)",
		event.Flushing: "flushing  1.0 MiB/4.0 MiB", event.Comparing: "comparing (2.0 MiB read)", event.Deleting: "deleting  7 gone",
	} {
		r := copying(mib, 4*mib)
		r.In[phase], r.Surveyed, r.Reread, r.Removed = true, 1000, 2*mib, 7
		if got := (Display{}).line(played(3, func(int64) event.Reading { return r }), 79); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLineFitsAndStaysText(t *testing.T) {
	controls := regexp.MustCompile(`[\x00-\x1f\x7f]`)
	for _, path := range []string{"a.iso", strings.Repeat("dir/", 60) + "a.iso", strings.Repeat("写真", 60) + "a.iso", "\x1b[2J\r\n\xffa.iso"} {
		for _, bytes := range []int64{mib, -mib, math.MaxInt64 / 4} { // a far end may say anything
			h := played(3, func(s int64) event.Reading {
				r := copying(s*bytes, 100*mib)
				r.Current = event.LargeFile{Path: path, Size: 100 * mib}
				return r
			})
			for columns := 1; columns < 200; columns++ {
				line := Display{Verb: "syncing"}.line(h, columns)
				if columnsOf(line) >= columns || controls.MatchString(line) || columns >= 80 && bytes == mib && !strings.Contains(line, "a.iso") {
					t.Fatalf("in %d columns: %q", columns, line)
				}
			}
		}
	}
	if got := columnsOf("a写真"); got != 5 {
		t.Errorf("%d columns, want 5", got)
	}
}
