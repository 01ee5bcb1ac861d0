package plan_test

import (
	"slices"
	"testing"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
)

func second(n int64) meta.Time     { return meta.Time{Sec: 1_700_000_000 + n, Nsec: 1} }
func instant(n int64) plan.Instant { return plan.InstantOf(second(n)) }

// story is a source written at second 10, and its copy by the first run, which went from 100 to 110.
type story struct {
	policy plan.Policy
	source plan.Inode
	copy   plan.Copy
	past   plan.DirHistory
	facts  plan.Facts
}

func newStory() *story {
	s := &story{}
	st := meta.Stat{ID: meta.ID{Ino: 1}, Mode: uint32(meta.File) | 0o644, Links: 1, Size: 5, Blocks: 1, Mtime: second(10), Ctime: second(10)}
	s.source.Stat = st
	st.ID.Ino, st.Ctime = 2, second(105)
	s.copy = plan.Copy{Inode: plan.Inode{Stat: st}, Born: second(104)}
	s.past = plan.DirHistory{HasCtime: true, IsLocal: true, Checked: true, History: &plan.History{
		Since: instant(100), Runs: plan.Spans{{instant(100), instant(110)}},
		Last: plan.Pass{SourceStart: instant(100), Start: instant(100), End: instant(110)},
	}}
	s.facts = plan.Facts{Source: &s.source, Copy: &s.copy, Past: &s.past, Name: "a.jpg", FS: plan.Traits{Native: true}}
	return s
}

func TestWhatIsAConflict(t *testing.T) {
	type change = func(*story)
	write := func(inode *plan.Inode, at int64, content byte) {
		inode.Stat.Mtime, inode.Stat.Ctime, inode.Sum[0] = second(at), second(at), content
	}
	edited := func(at int64) change { return func(s *story) { write(&s.source, at, 1) } }
	saved := func(at int64) change { return func(s *story) { write(&s.copy.Inode, at, 2) } }
	named := func(name string) change { return func(s *story) { s.facts.Name = name } }
	dated := func(at int64) change { return func(s *story) { s.source.Stat.Mtime = second(at) } }
	var (
		noRecord    = func(s *story) { s.past.History, s.past.Checked = &plan.History{}, false }
		equal       = func(s *story) { s.copy.Inode.Sum = s.source.Sum }
		chmod       = func(s *story) { s.copy.Inode.Stat.Ctime, s.copy.Inode.Stat.Mode = second(900), s.source.Stat.Mode|0o20 }
		rots        = func(s *story) { s.source.Sum[0] = 9 }
		checksum    = func(s *story) { s.policy.Compare.Method = plan.ByContent }
		onCard      = func(s *story) { s.past.InCamera, s.past.HasCtime = true, false }
		onRecorder  = func(s *story) { s.past.OnCard, s.past.HasCtime = true, false }
		fromAnother = func(s *story) { s.past.Runs, s.past.OtherRuns, s.past.Checked = nil, s.past.Runs, false }
		stands      = func(s *story) { s.past.Standing = map[uint64]bool{plan.Stamp("a.jpg", &s.copy.Inode.Stat): true} }
		bornOutside = func(s *story) {
			s.copy.Born, s.copy.Inode.Stat.Ctime, s.copy.Inode.Sum[0] = second(200), second(200), 2
		}
		ahead  = func(s *story) { s.copy.Inode.Stat.Mtime = second(500) }
		listed = func(s *story) { s.past.Copied = plan.Spans{{instant(500), instant(500)}} }
		link   = func(s *story) { s.source.Stat.Mode, s.copy.PointedAt = uint32(meta.Symlink), true }
	)
	for name, c := range map[string]struct {
		changes []change
		want    problem.Code
		reads   bool
	}{
		"nothing":                     {},
		"an edit":                     {changes: []change{edited(200)}},
		"an edit, and no record":      {changes: []change{edited(200), noRecord}},
		"an edit, and chmod":          {changes: []change{edited(200), chmod}},
		"an older source":             {changes: []change{edited(200), dated(5)}},
		"the same, with no record":    {[]change{edited(200), dated(5), noRecord}, problem.NewerInDest, true},
		"saved":                       {[]change{saved(200)}, problem.SavedInDest, true},
		"saved, then edited":          {[]change{saved(200), edited(300)}, problem.SavedInDest, true},
		"saved, then chmod":           {[]change{saved(200), edited(300), chmod}, problem.SavedInDest, true},
		"saved with equal content":    {[]change{saved(200), equal}, problem.None, true},
		"saved, and --overwrite":      {changes: []change{saved(200), func(s *story) { s.policy.Existing.Overwrite = true }}},
		"saved, and carried back":     {changes: []change{saved(200), edited(300), func(s *story) { s.past.Carried = instant(250) }}},
		"saved after it was carried":  {[]change{saved(260), edited(300), func(s *story) { s.past.Carried = instant(250) }}, problem.SavedInDest, true},
		"put there":                   {[]change{bornOutside, func(s *story) { s.copy.Inode.Stat.Mtime = second(1) }}, problem.SavedInDest, true},
		"another machine's copy":      {changes: []change{bornOutside, edited(300)}},
		"one that stands":             {[]change{bornOutside, stands, edited(300)}, problem.Unsettled, true},
		"dated ahead, with no record": {changes: []change{ahead, edited(200), noRecord}},
		"its date has come":           {changes: []change{ahead, listed, chmod, edited(950)}},
		"a hidden edit":               {[]change{edited(200), dated(10)}, problem.None, true},
		"a hidden edit on each side":  {[]change{edited(200), dated(10), func(s *story) { s.copy.Inode.Stat.Ctime = second(150) }}, problem.EitherDamaged, true},
		"a source clock far behind":   {[]change{func(s *story) { s.past.SourceAhead, s.past.Last.SourceStart = -80e9, instant(20) }, edited(40), dated(10)}, problem.None, true},
		"another directory":           {[]change{rots, func(s *story) { s.past.Checked, s.past.Displaced = false, true }}, problem.None, true},
		"rot":                         {changes: []change{rots}},
		"rot, and -c":                 {[]change{rots, checksum}, problem.EitherDamaged, true},
		"rot that was found before":   {[]change{rots, stands}, problem.EitherDamaged, true},
		"a manifest blames the copy":  {[]change{rots, checksum, func(s *story) { s.facts.Recorded = &s.source.Sum }}, problem.None, true},
		"another card":                {[]change{onCard, edited(200)}, problem.AnotherRecording, true},
		"a card's times shift":        {[]change{onCard, dated(3610)}, problem.None, true},
		"a card's index":              {changes: []change{onCard, edited(200), named("M0100.CTG")}},
		"a recorder's card":           {[]change{onRecorder, edited(200), named("ZOOM0001_Tr1.WAV")}, problem.AnotherRecording, true},
		"a small extension":           {[]change{onRecorder, edited(200), named("DR_0001.wav")}, problem.AnotherRecording, true},
		"a song on a stick":           {changes: []change{onRecorder, edited(200), named("2001 Theme.mp3")}},
		"a render on a stick":         {changes: []change{onRecorder, edited(200), named("shot_010.mov")}},
		"a picture edited on a stick": {changes: []change{onRecorder, edited(200), named("IMG_0001.JPG")}},
		"another stick's picture":     {[]change{onRecorder, fromAnother, edited(200), named("IMG_0001.JPG")}, problem.AnotherRecording, true},
		"an older card's log":         {[]change{onRecorder, edited(5), named("LOG001.CSV")}, problem.AnotherRecording, true},
		"a log that has grown":        {changes: []change{onRecorder, edited(200), named("LOG001.CSV")}},
		"a clip's sidecar":            {[]change{onCard, edited(200), named("C0001M01.XML")}, problem.AnotherRecording, true},
		"an editor's sidecar":         {changes: []change{onCard, edited(200), named("IMG_0001.xmp")}},
		"a card's catalogue":          {changes: []change{onCard, edited(200), named("MEDIAPRO.XML")}},
		"a dated clip that has grown": {changes: []change{onRecorder, edited(200), named("CAM1_20260101-0200.mp4")}},
		"a take carried back":         {changes: []change{onRecorder, edited(200), named("REC001.WAV"), func(s *story) { s.past.Carried = instant(150) }}},
		"a take edited at home":       {changes: []change{edited(200), named("REC001.WAV")}},
		"another source's take":       {[]change{fromAnother, edited(200), named("REC001.WAV")}, problem.AnotherRecording, true},
		"another source's logo":       {changes: []change{fromAnother, edited(200), named("logo.png")}},
		"a symlink to it":             {changes: []change{link}, want: problem.LinkToItself},
	} {
		s := newStory()
		for _, change := range c.changes {
			change(s)
		}
		why, need := plan.FindConflict(&s.policy, &s.facts)
		for ; need.Any(); why, need = plan.FindConflict(&s.policy, &s.facts) {
			s.source.Known, s.copy.Inode.Known = s.source.Known|need.Source, s.copy.Inode.Known|need.Copy
		}
		if reads := s.copy.Inode.Known&plan.Sum != 0; why != c.want || reads != c.reads {
			t.Errorf("%s: %v, reads %v; want %v, %v", name, why, reads, c.want, c.reads)
		}
	}
}

func TestSpansCloseTheNarrowestGaps(t *testing.T) {
	got := plan.Spans{{1, 2}, {50, 60}}.With(3, plan.Span{100, 100}, plan.Span{4, 4}, plan.Span{55, 70})
	if want := (plan.Spans{{1, 4}, {50, 70}, {100, 100}}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for at, want := range map[plan.Instant]bool{0: false, 1: true, 3: true, 5: false, 70: true, 100: true, 101: false} {
		if got.Has(at) != want {
			t.Errorf("Has(%d) is not %v", at, want)
		}
	}
}
