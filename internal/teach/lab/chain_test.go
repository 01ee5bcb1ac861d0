package lab

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/ring"
	"ringsync/internal/test/testenv"
)

func smallSample(t *testing.T) *sample {
	s, err := newSample(t.Context(), t.TempDir(), 3, 100, 1)
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, s.remove()) })
	return s
}

func TestAWrongCopyIsNotTimed(t *testing.T) {
	for _, offset := range []int64{50, 100} { // inside the copy, and past its end
		way := copyWay{copy: func(s *sample, to int) (int, error) {
			calls, err := copyPlainly(s, to)
			testenv.Check(t, err)
			fd, err := unix.Openat(to, "2", unix.O_WRONLY, 0)
			testenv.Check(t, err)
			_, err = unix.Pwrite(fd, []byte("damage"), offset)
			return calls, errors.Join(err, unix.Close(fd))
		}}
		if err := way.run(smallSample(t)); err == nil || !strings.Contains(err.Error(), "file 2 differs") {
			t.Errorf("damage at %d: %v", offset, err)
		}
	}
}

func TestABrokenChainGivesItsCause(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	c, err := newChains(100)
	if err != nil {
		testenv.Skip(t, err.Error())
	}
	defer c.close()
	short, gone := smallSample(t), smallSample(t)
	testenv.Check(t, os.Truncate(filepath.Join(short.root, "1"), 40))
	testenv.Check(t, os.Remove(filepath.Join(gone.root, "1")))
	for want, s := range map[string]*sample{"read: moved 40 of 100 bytes": short, "openat: no such file or directory": gone} {
		way := copyWay{copy: c.copier(8)}
		if err := way.run(s); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestChainsNameTheKernelTheyNeed(t *testing.T) {
	old := chains{ring: &ring.Ring{}} // which announces no features
	if err := old.setUp(); err == nil || !strings.Contains(err.Error(), "Linux 5.17") {
		t.Error(err)
	}
}
