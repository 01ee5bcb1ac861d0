package record

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/test/testenv"
)

func TestStoredHistoryVersion1IsRead(t *testing.T) {
	stored, tree := files("testdata/version1"), Tree{Machine: 1, Path: 2, Inode: 3}
	want := history{
		Since: 10, Sources: []feeder{{Tree: tree, Runs: plan.Spans{{10, 20}}, Running: 30}}, Copied: plan.Spans{{40, 40}},
		Standing: []uint64{5}, Views: []uint64{6}, Carried: Carried{From: tree, Rules: 7, Start: 8},
	}
	pass := plan.Pass{SourceStart: 9, Start: 10, End: 20}
	want.Copied, want.Standing = append(want.Copied, plan.Span{50, 50}), append(want.Standing, 9) // from the journal
	if got := readHistory(stored); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := stored.readView(6); got.Pass != pass || !reflect.DeepEqual(got.dirs(), []uint64{1<<40 | 1}) {
		t.Errorf("got the view %+v", got)
	}
}

func (p place) recall(rules uint64) *Memory {
	return Recall(Subject{Source: ProvenanceOf(p.home, ""), Dest: p.dest, Rules: rules, IsInTrees: nowhere})
}

func TestAKilledRunKeepsItsNotes(t *testing.T) {
	p, st := newPlace(t), &meta.Stat{Size: 1, Mtime: meta.Time{Sec: 7}}
	killed := p.recall(0)
	killed.NoteCopy(st.Mtime)
	killed.NoteConflict("f", st)
	next := p.recall(0)
	if !next.Copied.Has(7e9) || !next.Stands("f", st) || !next.Runs.Has(killed.Start()) {
		t.Fatalf("the next run knows %+v", next.History)
	}
	next.NoteSettled("f", st)
	if next.End(Ending{}); p.recall(0).Stands("f", st) {
		t.Error("a settled conflict stands")
	}
}

func TestOnlyTheLastViewsStay(t *testing.T) {
	p := newPlace(t)
	for rules := range uint64(2 * mostViews) {
		p.recall(rules).End(Ending{Whole: true})
	}
	views, err := filepath.Glob(p.dir() + "/*.view")
	testenv.Check(t, err)
	if len(views) != mostViews || p.recall(0).Last != (plan.Pass{}) || p.recall(mostViews).Last == (plan.Pass{}) {
		t.Errorf("the wrong ones are left: %v", views)
	}
	if info, err := os.Stat(views[0]); err != nil || info.Mode()&0o077 != 0 {
		t.Errorf("a view is open to others, or %v", err)
	}
}
