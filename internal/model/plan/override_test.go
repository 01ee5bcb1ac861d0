package plan

import (
	"reflect"
	"testing"

	"ringsync/internal/model/meta"
)

func TestOverrideChangesWhatIsWanted(t *testing.T) {
	const file, dir, link = uint32(meta.File), uint32(meta.Directory), uint32(meta.Symlink)
	acl := func(owner, mask, others string) []meta.Xattr {
		entry := func(tag, rights string) string { return tag + "\x00" + rights + "\x00\x05\x00\x00\x00" }
		value := "\x02\x00\x00\x00" + entry("\x01", owner) + entry("\x02", "\x06") + entry("\x04", "\x04") + entry("\x10", mask) + entry("\x20", others)
		return []meta.Xattr{{Name: meta.AccessACL, Value: value}}
	}
	same, other := new(uint32(1)), new(uint32(2))
	private, setUID := []ModeChange{{Clear: 0o277}}, []ModeChange{{Set: 0o4000}}
	for name, c := range map[string]struct {
		override Override
		mode     uint32
		xattrs   []meta.Xattr
		want     meta.Meta
	}{
		"the same owner keeps set-id bits": {Override{Owner: same}, file | 0o6755, nil, meta.Meta{Mode: file | 0o6755, UID: 1, GID: 1}},
		"another owner drops them":         {Override{Owner: other}, file | 0o6755, nil, meta.Meta{Mode: file | 0o755, UID: 2, GID: 1}},
		"another group drops them":         {Override{Group: other}, file | 0o2755, nil, meta.Meta{Mode: file | 0o755, UID: 1, GID: 2}},
		"a directory keeps them":           {Override{Group: other}, dir | 0o2755, nil, meta.Meta{Mode: dir | 0o2755, UID: 1, GID: 2}},
		"one that is asked for stays":      {Override{Owner: other, Modes: setUID}, file | 0o755, nil, meta.Meta{Mode: file | 0o4755, UID: 2, GID: 1}},
		"a symlink has only an owner":      {Override{Owner: other, Modes: private}, link | 0o777, nil, meta.Meta{Mode: link | 0o777, UID: 2, GID: 1}},
		"an ACL follows the mode": {
			Override{Modes: private}, file | 0o664, acl("\x06", "\x06", "\x04"), meta.Meta{Mode: file | 0o400, UID: 1, GID: 1, Xattrs: acl("\x04", "\x00", "\x00")},
		},
	} {
		source := &Inode{Stat: meta.Stat{Mode: c.mode, UID: 1, GID: 1}, Xattrs: c.xattrs}
		if got := Wanted(&Policy{Override: c.override}, &Facts{Source: source}); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, c.want)
		}
	}
}
