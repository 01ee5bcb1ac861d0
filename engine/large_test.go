package engine_test

import (
	"errors"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/engine/internal/fixture"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/testenv"
)

func TestWrittenFollowsEachChunkAndCanFailTheJob(t *testing.T) {
	forEachEngine(t, func(t *testing.T, open fixture.Opener) {
		good, bad := fixture.Local(t, 20*fixture.Chunk+1), fixture.Local(t, 20*fixture.Chunk)
		var reached int64
		good.Job.Written = func(chunk engine.Range) error {
			if st, _ := fsx.FD(good.Job.Dst).Stat(); chunk.Offset != reached || st.Size < reached+chunk.Length {
				t.Errorf("told of %+v after %d bytes, when the file had %d", chunk, reached, st.Size)
			}
			reached += chunk.Length
			return nil
		}
		bad.Job.Written = func(engine.Range) error { return unix.EIO }
		fixture.CopyAll(t.Context(), open.Start(t, nil), good, bad)
		if good.ExpectWhole(t); reached != int64(len(good.Content)) {
			t.Errorf("told of %d bytes of %d", reached, len(good.Content))
		}
		if err := bad.Result(t).Err; !errors.Is(err, unix.EIO) {
			t.Errorf("the job ended with %v", err)
		}
	})
}

func TestAutoBypassesTheCacheOnlyForAColdFileThatOffersIt(t *testing.T) {
	testenv.NeedRing(t)
	testenv.NeedWarmCache(t)
	disk := testenv.NewDisk(t, "ext4").Dir
	for _, c := range []struct {
		isCold, offers bool
		want           string
	}{{true, true, "uring"}, {false, true, "kernel"}, {true, false, "kernel"}} {
		t.Run("", func(t *testing.T) {
			f, bypassed := fixture.New(t, disk, disk, 8<<20+1), false
			if c.isCold {
				testenv.Check(t, unix.Fsync(f.Job.Src))
				testenv.Check(t, unix.Fadvise(f.Job.Src, 0, 0, unix.FADV_DONTNEED))
			}
			if c.offers {
				f.Job.BypassCache = func() int {
					bypassed = true
					return max(fsx.EnableDirect(f.Job.Src), fsx.EnableDirect(f.Job.Dst))
				}
			}
			e, err := engine.Open("auto", engine.Options{})
			testenv.Check(t, err)
			fixture.CopyAll(t.Context(), e, f)
			testenv.Check(t, e.Close())
			if f.ExpectWhole(t); f.Result(t).Engine != c.want || bypassed != (c.want == "uring") {
				t.Errorf("%+v: copied by %s; past the cache: %v", c, f.Result(t).Engine, bypassed)
			}
		})
	}
}
