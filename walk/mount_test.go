package walk_test

import (
	"os"
	"path/filepath"
	"testing"

	"ringsync/internal/test/testenv"
	"ringsync/walk"
)

func TestOneFileSystemStopsAtBindMounts(t *testing.T) {
	top := makeTree(t, "s/file", "s/link=bound/sub", "other/sub/f")
	root := filepath.Join(top, "s")
	testenv.Mount(t, filepath.Join(root, "bound"), "--bind", filepath.Join(top, "other"))

	paths, _ := collect(t, root, walk.Options{OneFileSystem: true})
	expect(t, paths, "bound file link")
	paths, _ = collect(t, root, walk.Options{OneFileSystem: true, FollowLinks: true})
	expect(t, paths, "bound file link")
	paths, _ = collect(t, root, walk.Options{OneFileSystem: true, ByDevice: true})
	expect(t, paths, "bound bound/sub bound/sub/f file link")
}

func TestOneFileSystemStopsAtSubvolumes(t *testing.T) {
	testenv.NeedTools(t, "btrfs")
	root := testenv.NewDisk(t, "btrfs").Dir
	testenv.Run(t, "btrfs", "subvolume", "create", filepath.Join(root, "sub"))
	testenv.Check(t, os.WriteFile(filepath.Join(root, "sub", "f"), nil, 0o644))
	for _, byDevice := range []bool{false, true} {
		paths, _ := collect(t, root, walk.Options{OneFileSystem: true, ByDevice: byDevice})
		expect(t, paths, "sub")
	}
}
