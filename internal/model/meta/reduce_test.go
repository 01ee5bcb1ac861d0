package meta_test

import (
	"encoding/binary"
	"testing"

	"ringsync/internal/model/meta"
)

// posix builds an ACL from pairs of tag and permissions.
func posix(entries ...byte) meta.Xattr {
	value := []byte{2, 0, 0, 0}
	for i := 0; i < len(entries); i += 2 {
		value = append(value, entries[i], 0, entries[i+1], 0, 5, 0, 0, 0)
	}
	return meta.Xattr{Name: meta.AccessACL, Value: string(value)}
}

type ace struct {
	deny, mask uint32
	who        string
}

func nfs4(entries ...ace) meta.Xattr {
	value := binary.BigEndian.AppendUint32(nil, uint32(len(entries)))
	for _, e := range entries {
		for _, field := range []uint32{e.deny, 0, e.mask, uint32(len(e.who))} {
			value = binary.BigEndian.AppendUint32(value, field)
		}
		value = append(value, (e.who + "\x00\x00\x00")[:(len(e.who)+3)&^3]...)
	}
	return meta.Xattr{Name: meta.NFS4ACL, Value: string(value)}
}

func TestACopyWithoutItsACLIsNoWider(t *testing.T) {
	const owner, user, group, namedGroup, mask, others = 0x01, 0x02, 0x04, 0x08, 0x10, 0x20
	const read, write = 1, 2
	for name, c := range map[string]struct {
		mode uint32
		acl  meta.Xattr
		want uint32
	}{
		"the mask is not the group's": {0o660, posix(owner, 6, user, 6, group, 0, mask, 6, others, 0), 0o600},
		"the group keeps its own":     {0o664, posix(owner, 6, user, 6, group, 4, mask, 6, others, 4), 0o644},
		"a user is shut out":          {0o644, posix(owner, 6, user, 0, group, 4, mask, 4, others, 4), 0o600},
		"a group is shut out":         {0o644, posix(owner, 6, group, 4, namedGroup, 0, mask, 4, others, 4), 0o640},
		"NFSv4, as a mode says":       {0o640, nfs4(ace{0, read | write, "OWNER@"}, ace{0, read, "GROUP@"}), 0o640},
		"NFSv4, a named user":         {0o660, nfs4(ace{0, read | write, "OWNER@"}, ace{0, read | write, "5"}, ace{0, 0, "GROUP@"}), 0o600},
		"NFSv4, a user is shut out":   {0o644, nfs4(ace{1, read, "5"}, ace{0, read, "EVERYONE@"}), 0o600},
		"NFSv4, everyone may read":    {0o664, nfs4(ace{0, read | write, "5"}, ace{0, read, "EVERYONE@"}), 0o644},
		"NFSv4, cut short":            {0o666, meta.Xattr{Name: meta.NFS4ACL, Value: nfs4(ace{0, read, "EVERYONE@"}).Value[:23]}, 0o600},
	} {
		got := meta.Meta{Mode: c.mode, Xattrs: []meta.Xattr{c.acl}}.Without(meta.PosixACLs | meta.NFS4ACLs)
		if got.Mode != c.want || len(got.Xattrs) != 0 {
			t.Errorf("%s: got %o and %q, want %o", name, got.Mode, got.Xattrs, c.want)
		}
	}
}

func TestAFilesystemsOwnAttributesAreNoDifference(t *testing.T) {
	plain, otherPlain, named := nfs4(ace{0, 3, "OWNER@"}), nfs4(ace{0, 0x83, "OWNER@"}), nfs4(ace{0, 3, "5"})
	zstd, lzo := meta.Xattr{Name: "btrfs.compression", Value: "zstd"}, meta.Xattr{Name: "btrfs.compression", Value: "lzo"}
	for name, c := range map[string]struct {
		source, copied []meta.Xattr
		want           meta.Aspects
	}{
		"a plain NFSv4 ACL is lost":     {[]meta.Xattr{plain}, nil, 0},
		"two servers spell it apart":    {[]meta.Xattr{plain}, []meta.Xattr{otherPlain}, 0},
		"one that names a user is lost": {[]meta.Xattr{named}, nil, meta.ACL},
		"the copy names a user":         {[]meta.Xattr{plain}, []meta.Xattr{named}, meta.ACL},
		"a property is lost":            {[]meta.Xattr{zstd}, nil, 0},
		"a property is inherited":       {nil, []meta.Xattr{zstd}, 0},
		"a property differs":            {[]meta.Xattr{zstd}, []meta.Xattr{lzo}, meta.Xattrs},
		"the user's own is extra":       {nil, []meta.Xattr{{Name: "user.a"}}, meta.Xattrs},
	} {
		if got := (meta.Meta{Xattrs: c.source}).Diff(meta.Meta{Xattrs: c.copied}); got != c.want {
			t.Errorf("%s: got (%v), want (%v)", name, got, c.want)
		}
	}
}
