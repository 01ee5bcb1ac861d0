package plan_test

import (
	"testing"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
)

// Each row starts from a source file and a perfect copy of it, changes
// something, and gives the answer under each front end's policy.

func TestWhichNamesMayBeTouched(t *testing.T) {
	keepNewer := func(w *world) { w.policy.Existing.KeepNewer = true }
	noClobber := func(w *world) { w.policy.Existing.NoClobber = true }
	newerCopy := func(w *world) { w.copy.Stat.Mtime.Sec += 5 }
	check(t, plan.Admit, []row{
		{"a free name", with(noCopy), both(create)},
		{"a copy that is out of date", with(otherBytes, olderCopy), both(create)},
		{"a free name, if nothing may be made", with(noCopy, func(w *world) { w.policy.Skip.New = true }), both(is(plan.Skip))},
		{"a copy, if none may be updated", with(func(w *world) { w.policy.Skip.Existing = true }), both(is(plan.Skip))},
		{"a hard link to the source itself", with(func(w *world) { w.copy.Stat.ID = w.source.Stat.ID }), both(is(plan.KeepSource))},

		{"a newer file is replaced by default", with(newerCopy), both(create)},
		{"a newer file, with --update", with(keepNewer, newerCopy), both(is(plan.KeepNewer))},
		{"an older file, with --update", with(keepNewer, olderCopy), both(create)},
		{"newer by half a second, with --update", with(keepNewer, func(w *world) { w.copy.Stat.Mtime.Nsec += 5e8 }), each(is(plan.KeepNewer), create)},
		{"a newer file where the source has a symlink", with(keepNewer, newerCopy, sourceIs(meta.Symlink)), each(is(plan.KeepNewer), create)},

		{"--no-clobber and the same bytes, whatever the time", with(noClobber, olderCopy), both(create.reading())},
		{"--no-clobber and other bytes", with(noClobber, otherBytes), both(refuse(problem.Clobber).reading())},
		{"--no-clobber and another type", with(noClobber, sourceIs(meta.FIFO)), both(refuse(problem.Clobber))},

		{"the manifest agrees with the copy, and not with the source", with(otherBytes, recorded("other")), both(refuse(problem.SourceDamaged).reading())},
		{"the same, with --no-clobber", with(noClobber, otherBytes, recorded("other")), both(refuse(problem.SourceDamaged).reading())},
		{"the source is cut short, and has its old time", with(otherBytes, longerCopy, recorded("other")), both(refuse(problem.SourceDamaged).reading())},
		{"the same, with a new time", with(otherBytes, longerCopy, olderCopy, recorded("other")), both(create)},
		{"the manifest agrees with neither", with(otherBytes, recorded("third")), both(create.reading())},
		{"the manifest agrees with the source", with(otherBytes, recorded("data")), both(create)},
		{"the source has changed its time too", with(otherBytes, olderCopy, recorded("other")), both(create)},
	})
}

func TestWhenACopyIsCurrent(t *testing.T) {
	method := func(m plan.Method) edit { return func(w *world) { w.policy.Compare.Method = m } }
	readBack := func(w *world) { w.policy.Compare.ReadBack = true }
	stale := outcome{op: plan.Create, looksCurrent: true, readsCopy: true}
	halfSecondLater := func(w *world) { w.source.Stat.Mtime.Nsec = 5e8 }
	precision := func(ns int64) edit { return func(w *world) { w.fs.Native, w.fs.Precision = false, ns } }
	check(t, plan.Reuse, []row{
		{"the same size and time", with(), both(keep)},
		{"the same size and time are trusted", with(otherBytes), both(keep)},
		{"another size", with(func(w *world) { w.copy.Stat.Size++ }), both(create)},
		{"another time", with(olderCopy), both(create)},
		{"another type", with(sourceIs(meta.FIFO)), both(create)},
		{"half a second apart", with(halfSecondLater), each(create, keep)},
		{"half a second apart, where times are whole seconds", with(halfSecondLater, precision(1e9)), both(keep)},
		{"where times are not kept, content decides", with(olderCopy, precision(0), func(w *world) { w.fs.Unkept = meta.Mtime }), each(keep.reading(), create)},
		{"a date that the copy cannot hold", with(otherBytes, func(w *world) { w.source.Stat.Mtime.Sec = 1 << 40 }), each(create.reading(), create)},

		{"-c and the same bytes at another time", with(method(plan.ByContent), olderCopy), both(is(plan.Repair).reading())},
		{"-c and other bytes at the same time", with(method(plan.ByContent), otherBytes), both(stale)},
		{"-c and a copy that cannot be read", with(method(plan.ByContent), func(w *world) { w.unreadable = true }), both(stale)},
		{"--verify reads a copy that looks current", with(readBack, otherBytes), both(stale)},
		{"--verify does not read one that does not", with(readBack, olderCopy), both(create)},
		{"--size-only", with(method(plan.BySize), otherBytes, olderCopy), both(is(plan.Repair))},
		{"--ignore-times", with(method(plan.Never)), both(create)},

		{"a symlink to the same place", with(bothAre(meta.Symlink)), both(keep)},
		{"a symlink to another", with(bothAre(meta.Symlink), func(w *world) { w.copy.LinkTarget = "elsewhere" }), both(create)},
		{"another device", with(bothAre(meta.CharDevice), func(w *world) { w.copy.Stat.Rdev = 7 }), both(create)},
	})
}

func TestWhenMetadataIsRepaired(t *testing.T) {
	repair := is(plan.Repair)
	otherOwner := func(w *world) { w.source.Stat.UID = 5 }
	note := func(w *world) { w.source.Xattrs = []meta.Xattr{{Name: "user.note", Value: "1"}} }
	xattr := func(name string) edit {
		return func(w *world) { w.source.Xattrs = []meta.Xattr{{Name: name, Value: "x"}} }
	}
	check(t, plan.Reuse, []row{
		{"another mode", with(otherMode), both(repair)},
		{"another mode, where modes are not kept", with(otherMode, func(w *world) { w.fs.Native, w.fs.Unkept = false, meta.Mode }), both(keep)},
		{"another mode, if it is not asked for", with(otherMode, func(w *world) { w.policy.Keep.Omit |= meta.Mode }), both(keep)},
		{"another owner", with(otherOwner), both(repair)},
		{"another owner, for an ordinary user", with(otherOwner, func(w *world) { w.policy.User.MayChown = false }), both(keep)},
		{"a missing attribute", with(note), each(repair, keep)},
		{"an attribute that the filesystem cannot hold", with(note, func(w *world) { w.fs.Unheld = meta.UserXattrs }), both(keep)},
		{"an attribute that failed before, and would again", with(note, func(w *world) { w.best = new(w.copy.Meta()) }), both(keep)},
		{"the same, but the source has changed since", with(note, func(w *world) { w.best = new(w.copy.Meta()); w.source.Stat.Ctime.Sec += 1e6 }), each(repair, keep)},
		{"a property of the source's own filesystem", with(xattr("btrfs.compression")), both(keep)},
	})
}

func TestCopiesThatHaveOtherNames(t *testing.T) {
	shared := func(w *world) { w.copy.Stat.Links = 2 }
	inReference := func(w *world) { w.inReference = true }
	taken := func(w *world) { w.taken = true }
	rivals := func(w *world) { w.rivals = true }
	parted := func(w *world) { w.source.Stat.Ctime.Sec += 1e6 }
	check(t, plan.Reuse, []row{
		{"it is right as it is", with(shared), both(keep)},
		{"a repair would alter the other names", with(shared, otherMode), each(create, is(plan.RepairApart))},
		{"all its names are this source's", with(shared, otherMode, func(w *world) { w.ownNames = 2 }), both(is(plan.Repair))},
		{"a new copy would come out no better", with(shared, otherMode, func(w *world) { w.best = new(w.copy.Meta()) }), each(keep, is(plan.RepairApart))},
		{"another source has it already", with(shared, taken), each(create, keep)},
		{"a source that may have been parted from another waits", with(shared, parted), each(is(plan.Wait), keep)},
		{"and is judged in its turn", with(shared, parted, func(w *world) { w.inOrder = true }), both(keep)},
		{"the source's names have several inodes", with(rivals, otherBytes), each(outcome{op: plan.Create, looksCurrent: true, readsCopy: true}, keep)},

		{"a reference's copy", with(inReference), both(is(plan.Link))},
		{"a reference's copy is never repaired", with(inReference, otherMode), both(create)},
		{"a reference's copy is the source's inode", with(inReference, func(w *world) { w.copy.Stat.ID = w.source.Stat.ID }), both(create)},
		{"a reference has several inodes for the source's names", with(inReference, rivals), both(is(plan.Link).reading())},
		{"a reference's copy is better than its source", with(inReference, otherBytes, recorded("other")),
			both(outcome{op: plan.Link, why: problem.SourceDamaged, readsCopy: true})},
	})
}
