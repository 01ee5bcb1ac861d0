package remote

import (
	"errors"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/preflight"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/testenv"
)

func TestJailChecksEachStepOfAPath(t *testing.T) {
	s := newSandbox(t, files{
		"dir/file": "", "in": "-> dir", "dir/up": "-> ..", "dangling": "-> absent", "loop": "-> loop",
		"out": "-> ../outside", "out-to-nothing": "-> ../absent", "absolute": "-> /", "out-and-back": "-> ../tree/dir",
	})
	jail := s.jail()
	for want, paths := range map[error][]string{
		nil: {
			"", ".", "dir/file", "dir//./file", "dir/..", "in/file", "dir/up/dir", "dangling", "new/deeper", "new/../dir", "new/out", "..name",
			s.tree, s.tree + "/", s.tree + "/dir/new",
		},
		problem.OutsideRoot: {
			"..", "../tree", "../absent", "dir/../..", "dir/up/..", "new/../..", "new/../out", "new/a/../../out/new",
			"out", "out/secret", "out/absent", "out/../tree", "out-to-nothing", "absolute", "out-and-back",
			"/", s.base, s.tree + "2", s.tree + "/..", s.tree + "/out", s.tree + "//../outside", "/proc/self/cwd",
		},
		unix.ENOTDIR: {"dir/file/below"},
		unix.ELOOP:   {"loop"},
	} {
		for _, path := range paths {
			if err := jail.check(path); !errors.Is(err, want) {
				t.Errorf("%q: got %v, want %v", path, err, want)
			}
		}
	}
	testenv.Check(t, (*Jail)(nil).check("../outside"))
}

func TestJailChecksADirectoryOnceItIsOpen(t *testing.T) {
	s := newSandbox(t, files{"dir/file": "", "out": "-> ../outside"})
	jail := s.jail()
	for path, want := range map[string]error{".": nil, "dir": nil, "out": problem.OutsideRoot, "..": problem.OutsideRoot} {
		fd, err := fsx.OpenRoot(path)
		testenv.Check(t, err)
		if err := preflight.CheckOpen(jail.within(), fd, path); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", path, err, want)
		}
		fsx.Close(fd)
	}
}
