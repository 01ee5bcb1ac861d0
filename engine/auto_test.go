package engine_test

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/engine/internal/fixture"
	"ringsync/internal/test/testenv"
)

// overlayfs stands for all the filesystems that refuse a read with RWF_NOWAIT.
func TestAutoTellsColdFromCachedOnOverlay(t *testing.T) {
	testenv.NeedRing(t)
	testenv.NeedWarmCache(t)
	disk := testenv.NewDisk(t, "ext4").Dir
	options := "index=off"
	for _, layer := range []string{"lower", "upper", "work"} {
		testenv.Check(t, os.Mkdir(filepath.Join(disk, layer), 0o755))
		options += "," + layer + "dir=" + filepath.Join(disk, layer)
	}
	merged := filepath.Join(disk, "merged")
	testenv.Mount(t, merged, "-t", "overlay", "-o", options, "overlay")

	cached, cold := fixture.New(t, merged, disk, 100), fixture.New(t, merged, disk, 100)
	testenv.Check(t, unix.Fsync(cold.Job.Src))
	testenv.Check(t, unix.Fadvise(cold.Job.Src, 0, 0, unix.FADV_DONTNEED))
	open := fixture.Opener(func(opts engine.Options) (engine.Engine, error) { return engine.Open("auto", opts) })
	for want, f := range map[string]*fixture.File{"rw": cached, "uring": cold} {
		fixture.CopyAll(t.Context(), open.Start(t, nil), f)
		f.ExpectWhole(t)
		if got := f.Result(t).Engine; got != want {
			t.Errorf("copied by %s, want %s", got, want)
		}
	}
}
