package owners

import (
	"errors"
	"testing"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
	"ringsync/internal/test/testenv"
)

func newTranslator() *Translator {
	return &Translator{ids: map[key]uint32{}, local: map[protocol.Owner]uint32{
		{Name: "root"}: 0, {Name: "toor"}: 0, {Name: "ann"}: 10, {Name: "broken"}: 1<<32 - 1, {IsGroup: true, Name: "ann"}: 20,
	}}
}

func aclFor(user uint32) meta.Xattr {
	return meta.Xattr{Name: "system.posix_acl_access", Value: "\x02\x00\x00\x00\x02\x00\x07\x00" + string([]byte{byte(user), 0, 0, 0})}
}

func TestOwnersGoByNameAndThenByNumber(t *testing.T) {
	for _, c := range []struct {
		owner    protocol.Owner
		uid, gid uint32
	}{
		{protocol.Owner{ID: 7, Name: "ann"}, 10, 7},
		{protocol.Owner{ID: 7, Name: "ann", IsGroup: true}, 7, 20},
		{protocol.Owner{ID: 7, Name: "unknown"}, 7, 7},
		{protocol.Owner{ID: 7, Name: ""}, 7, 7},
		{protocol.Owner{ID: 7, Name: "root"}, 7, 7},
		{protocol.Owner{ID: 7, Name: "toor"}, 7, 7},
		{protocol.Owner{ID: 7, Name: "broken"}, 7, 7},
		{protocol.Owner{ID: 0, Name: "ann"}, 0, 0},
	} {
		translator := newTranslator()
		testenv.Check(t, translator.Learn(&c.owner))
		inode := plan.Inode{Stat: meta.Stat{UID: c.owner.ID, GID: c.owner.ID}, Xattrs: []meta.Xattr{aclFor(c.owner.ID)}}
		if translator.Translate(&inode); inode.Stat.UID != c.uid || inode.Stat.GID != c.gid || inode.Xattrs[0] != aclFor(c.uid) {
			t.Errorf("%+v: %+v", c.owner, inode)
		}
	}
}

func TestOwnersAreBounded(t *testing.T) {
	translator := newTranslator()
	for i := range uint32(protocol.MaxOwners) {
		testenv.Check(t, translator.Learn(&protocol.Owner{ID: 100 + i, Name: "ann"}))
	}
	if err := translator.Learn(&protocol.Owner{ID: 99, Name: "ann"}); !errors.Is(err, wire.ErrMalformed) {
		t.Error(err)
	}
}
