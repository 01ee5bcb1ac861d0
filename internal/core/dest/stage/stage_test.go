package stage

import (
	"cmp"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/disk"
	"ringsync/internal/core/dest/volume"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/testenv"
)

func TestSweepTakesOnlyWhatAnEndedRunLeft(t *testing.T) {
	root := t.TempDir()
	open := func() int {
		dir, err := fsx.Open(unix.AT_FDCWD, root, unix.O_RDONLY, 0, true)
		testenv.Check(t, err)
		t.Cleanup(func() { fsx.Close(dir) })
		return dir
	}
	sweeper, other := New(disk.Real(nil), false), New(disk.Real(nil), false)
	dir := open()
	stays := map[string]bool{
		sweeper.Name(dir).Name:          true,
		other.Name(open()).Name:         true,
		fsx.TempName{Owner: 1}.String(): false,
		fsx.PartialName("f"):            true,
		".ringsync-notes.tmp":           true,
	}
	for name := range stays {
		testenv.Check(t, os.WriteFile(root+"/"+name, nil, 0o600))
	}
	sweeper.Sweep(dir)
	for name, want := range stays {
		if _, err := os.Lstat(root + "/" + name); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAFileReplacesAnotherAndLeavesNoTemporaryName(t *testing.T) {
	for _, needsName := range []bool{false, true} {
		root, s := t.TempDir(), New(disk.Real(nil), false)
		testenv.Check(t, os.WriteFile(root+"/f", []byte("old"), 0o600))
		dir, err := fsx.OpenRoot(root)
		testenv.Check(t, err)
		v := volume.New(dir)
		v.NeedsName.Store(needsName)
		file, err := s.Create(v, dir, 0o600, 0o600)
		testenv.Check(t, err)
		_, err = fsx.File(file.FD).WriteAt([]byte("new"), 0)
		testenv.Check(t, cmp.Or(err, s.PutInPlace(&file, fsx.At(dir, "f"))))
		s.Discard(&file)
		fsx.Close(dir)
		content, _ := os.ReadFile(root + "/f")
		if names, _ := os.ReadDir(root); string(content) != "new" || len(names) != 1 {
			t.Errorf("needsName=%v: %q in %v", needsName, content, names)
		}
	}
}
