package prune

import (
	"testing"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

func entry(kind meta.Type, size int64) *meta.Stat { return &meta.Stat{Mode: uint32(kind), Size: size} }

func TestAnExtraMayBeTheCopyOfWhatFailed(t *testing.T) {
	for name, row := range map[string]struct {
		failed  []*meta.Stat
		unknown string
		want    bool
	}{
		"nothing failed":          {},
		"a file of its size":      {failed: []*meta.Stat{entry(meta.File, 7)}, want: true},
		"a file of another size":  {failed: []*meta.Stat{entry(meta.File, 8)}},
		"a symlink of its size":   {failed: []*meta.Stat{entry(meta.Symlink, 7)}},
		"a file, then a symlink":  {failed: []*meta.Stat{entry(meta.File, 7), entry(meta.Symlink, 7)}, want: true},
		"an unreadable directory": {unknown: "s/new", want: true},
	} {
		var p Pruner
		for _, st := range row.failed {
			p.NoteUncopied(st)
		}
		if row.unknown != "" {
			p.NoteUnknown(row.unknown)
		}
		if got := p.uncopied.mayBeCopyOf(entry(meta.File, 7)); got != row.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestErrorsInTheSourceStopDeletionWhereThePolicySaysSo(t *testing.T) {
	for _, row := range []struct {
		policy       plan.Deletion
		unread, want bool
	}{
		{plan.Deletion{}, true, true},
		{plan.Deletion{AfterError: true}, false, true},
		{plan.Deletion{NotAfterErrors: true}, false, true},
		{plan.Deletion{NotAfterErrors: true}, true, false},
		{plan.Deletion{NotAfterErrors: true, AfterError: true}, false, false},
	} {
		p := New(nil, &plan.Policy{Delete: row.policy}, Protection{}, event.NewLog(t.Context(), event.Sink{}))
		if row.unread {
			p.NoteUnread()
		}
		if got := p.MayDelete(); got != row.want {
			t.Errorf("%+v: got %v", row, got)
		}
	}
}
