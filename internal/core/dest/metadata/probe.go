package metadata

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
)

// Probe spoils a scratch file to correct the traits of its filesystem, and returns the owner that it was made with.
func Probe(file fsx.Ref, user meta.User, t *plan.Traits) (owner uint32, err error) {
	made, err := file.Stat()
	if err != nil {
		return 0, err
	}
	t.Guessed, t.Precision = false, file.TimePrecision()
	if t.Unkept = meta.Mtime.If(t.Precision == 0); t.Native {
		return made.Uid, nil
	}

	// Owner, owning group and others, which is as much as a mode says.
	const plainACL = "\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x04\x00\x00\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"
	for _, attr := range []meta.Xattr{{Name: "user.ringsync", Value: "1"}, {Name: meta.AccessACL, Value: plainACL}} {
		if err := file.SetXattr(attr); err == unix.EOPNOTSUPP || err == unix.ENOSYS {
			t.Unheld |= meta.NamespaceOf(attr.Name)
		}
	}
	after := func(err error) (st unix.Stat_t) { // zero if the change failed
		if err == nil {
			st, _ = file.Stat()
		}
		return st
	}
	t.Unkept |= meta.Mode.If(after(file.Chmod(0o641)).Mode&meta.Permissions != 0o641)
	if user.MayGiveTo(1) && user.MayUseGroup(1) {
		t.Unkept |= (meta.Owner | meta.Group).If(after(file.Chown(1, 1)).Uid != 1)
	} else {
		t.Unkept |= meta.Group.If(t.Unkept&meta.Mode != 0)
	}
	return made.Uid, nil
}
