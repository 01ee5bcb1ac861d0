package plan_test

import (
	"testing"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

func TestRsyncModeJudgesLinksByTheirText(t *testing.T) {
	for _, c := range []struct {
		path, target string
		unsafe       bool
	}{
		{"l", "f", false}, {"l", "..f", false}, {"a/l", "../f", false}, {"a/l", "..", false}, {"a/b/l", "..//../f", false},
		{"l", "", true}, {"l", "/f", true}, {"l", "..", true}, {"a/l", "../../f", true}, {"a/l", "b/../f", true}, {"a/l", "./../f", true}, {"a/b/l", "../..", true},
	} {
		if got := plan.IsUnsafeLink(c.path, c.target); got != c.unsafe {
			t.Errorf("%s -> %s: unsafe is %v", c.path, c.target, got)
		}
	}
}

func TestRsyncModeFollowsOnlyWhereAsked(t *testing.T) {
	link, file := &meta.Stat{Mode: uint32(meta.Symlink)}, &meta.Stat{Mode: uint32(meta.File)}
	keep, omit := plan.Choices{KeepDirLinks: true}, plan.Choices{OmitImpliedDirs: true}
	for i, c := range []struct {
		choices          plan.Choices
		old              *meta.Stat
		implied, follows bool
	}{
		{keep, link, false, true}, {keep, file, false, false}, {keep, nil, false, false},
		{omit, link, true, true}, {omit, link, false, false}, {plan.Choices{}, link, true, false},
	} {
		if got := c.choices.MayFollow(c.old, c.implied); got != c.follows {
			t.Errorf("row %d: %v", i, got)
		}
	}
}

func TestRsyncModeDisguisesTheSource(t *testing.T) {
	const file = uint32(meta.File)
	disguise := plan.Disguise{Modes: []plan.ModeChange{{Set: 0o022}}, Owners: plan.IDMap{{Low: 1, High: 5, To: 7}, {Low: 5, High: 9, To: 1}}}
	for i, c := range []struct {
		omit          meta.Aspects
		old           *plan.Copy
		from          uint32
		mode, wantUID uint32
	}{
		{0, nil, 5, 0o4722, 7},
		{meta.Mode, nil, 6, 0o720, 1},
		{meta.Mode, &plan.Copy{Inode: plan.Inode{Stat: meta.Stat{Mode: file | 0o400}}}, 10, 0o400, 10},
	} {
		policy := plan.Policy{Keep: plan.Keeping{Omit: c.omit}, Choices: plan.Choices{Disguise: disguise}}
		got := plan.Wanted(&policy, &plan.Facts{Source: &plan.Inode{Stat: meta.Stat{Mode: file | 0o4700, UID: c.from}}, Copy: c.old, NewMode: 0o775})
		if got.Mode != file|c.mode || got.UID != c.wantUID {
			t.Errorf("row %d: mode %o, owner %d", i, got.Mode, got.UID)
		}
	}
}
