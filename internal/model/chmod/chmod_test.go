package chmod

import (
	"testing"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

func TestListsChangeModes(t *testing.T) {
	const file, dir = uint32(meta.File), uint32(meta.Directory)
	for _, c := range []struct {
		list       string
		from, want uint32
	}{
		{"D2775,F664", file | 0o4700, 0o664}, {"D2775,F664", dir | 0o700, 0o2775}, {"00644", file, 0o644}, {"0", file | 0o644, 0},
		{"go-w", file | 0o666, 0o644}, {"ug=rw,o=", file | 0o4755, 0o4660}, {"+w", file | 0o444, 0o644}, {"=r", file | 0o777, 0o444},
		{"a+rX", file | 0o600, 0o644}, {"a+rX", file | 0o700, 0o755}, {"a+rX", dir | 0o600, 0o755}, {"a-x,u+X", file | 0o755, 0o744},
		{"Dg+s,+t", dir | 0o755, 0o3755}, {"ug-s", file | 0o6755, 0o755}, {"a+s", file | 0o755, 0o6755}, {"+s", file | 0o755, 0o4755}, {"Fa-X", file | 0o755, 0o644},
	} {
		changes, err := Parse(c.list, 0o022)
		policy := plan.Policy{Override: plan.Override{Modes: changes}}
		got := plan.Wanted(&policy, &plan.Facts{Source: &plan.Inode{Stat: meta.Stat{Mode: c.from}}}).Mode
		if err != nil || got != c.from&^meta.Permissions|c.want {
			t.Errorf("%s on %o: %o, %v; want %o", c.list, c.from, got, err, c.want)
		}
	}
}

func TestMalformedListsAreRefused(t *testing.T) {
	for _, list := range []string{"", "644,", "888", "17777", "u", "D", "DF644", "u+q", "u=g", "u+r-w", "u644", " 644", "644\n"} {
		if _, err := Parse(list, 0); err == nil {
			t.Errorf("%q was accepted", list)
		}
	}
}
