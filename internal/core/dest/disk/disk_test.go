package disk_test

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/disk"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/testenv"
)

// Each operation runs on both disks, so one that did nothing on either would fail too.
func TestDryChangesNothingThatRealDoes(t *testing.T) {
	type dir = func(name string) fsx.Ref
	for name, change := range map[string]func(on disk.Disk, at dir) error{
		"OpenToWrite": func(on disk.Disk, at dir) error {
			fd, err := on.OpenToWrite(at("new"), unix.O_CREAT|unix.O_WRONLY, 0o600)
			fsx.Close(fd)
			return err
		},
		"MakeDir": func(on disk.Disk, at dir) error { return on.MakeDir(at("new"), 0o700) },
		"MakeSpecial": func(on disk.Disk, at dir) error {
			return on.MakeSpecial(at("new"), &plan.Inode{Stat: meta.Stat{Mode: unix.S_IFIFO}})
		},
		"Link":       func(on disk.Disk, at dir) error { return on.Link(at("file"), at("new")) },
		"Rename":     func(on disk.Disk, at dir) error { return on.Rename(at("file"), at("new"), false) },
		"Exchange":   func(on disk.Disk, at dir) error { return on.Exchange(at("file"), at("tree")) },
		"Remove":     func(on disk.Disk, at dir) error { return on.Remove(at("file"), false) },
		"RemoveTree": func(on disk.Disk, at dir) error { return on.RemoveTree(t.Context(), at("tree")) },
		"SetMode":    func(on disk.Disk, at dir) error { return on.SetMode(at("file"), 0o400) },
		"Redate":     func(on disk.Disk, at dir) error { return on.Redate(at("file"), meta.Time{}, meta.Time{}) },
		"SetMetadata": func(on disk.Disk, at dir) error {
			have, _ := at("file").Meta()
			want := have
			want.Mode ^= 0o004
			_, err := on.SetMetadata(at("file"), want, have, true)
			return err
		},
		"Probe": func(on disk.Disk, at dir) error {
			_, err := on.Probe(at("file"), &plan.Traits{Native: true})
			return err
		},
	} {
		root := t.TempDir()
		testenv.Run(t, "sh", "-ec", `cd "$0"; mkdir -p tree/a/b; touch file tree/a/b/file; ln -s .. tree/up`, root)
		fd, err := fsx.OpenRoot(root)
		testenv.Check(t, err)
		defer fsx.Close(fd)
		list := func() string { return testenv.Run(t, "find", root, "-printf", "%p %m %T@\n") }
		before := list()
		for _, on := range []disk.Disk{disk.Dry(), disk.Real(&plan.Policy{})} {
			err := disk.UnlessDry(change(on, func(name string) fsx.Ref { return fsx.At(fd, name) }))
			if isSame := list() == before; err != nil || isSame != on.Pretends() {
				t.Errorf("%s, dry=%v: unchanged=%v, error %v", name, on.Pretends(), isSame, err)
			}
		}
	}
}

func TestRemoveTreeOpensSealedDirectoriesAndFollowsNoSymlink(t *testing.T) {
	root := t.TempDir()
	testenv.Run(t, "sh", "-ec", `cd "$0"; mkdir -p kept tree/a/b; touch kept/f tree/a/b/f; ln -s ../kept tree/link; chmod 0 tree/a/b tree/a`, root)
	fd, err := fsx.OpenRoot(root)
	testenv.Check(t, err)
	defer fsx.Close(fd)
	testenv.Check(t, disk.Real(nil).RemoveTree(t.Context(), fsx.At(fd, "tree")))
	if left := strings.Fields(testenv.Run(t, "find", root, "-printf", "%P\n")); !slices.Equal(left, []string{"kept", "kept/f"}) {
		t.Errorf("left %v", left)
	}
}
