package source_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/zeebo/xxh3"

	"ringsync/internal/core/source"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/testenv"
)

// stream rebuilds a file in memory.
type stream struct {
	t *testing.T
	// meanwhile, if set, is called after the first piece has been read.
	meanwhile func() error

	size, data     int64
	content, given []byte // with the holes, and without
}

func (s *stream) Begin(size, data int64) error {
	s.size, s.data, s.content, s.given = size, data, nil, nil
	return nil
}

func (s *stream) WriteAt(piece []byte, offset int64) (_ int, err error) {
	if offset < int64(len(s.content)) {
		s.t.Fatalf("a piece at %d came after %d bytes", offset, len(s.content))
	}
	s.fillTo(offset)
	s.content, s.given = append(s.content, piece...), append(s.given, piece...)
	if s.meanwhile != nil {
		err, s.meanwhile = s.meanwhile(), nil
	}
	return len(piece), err
}

func (s *stream) fillTo(size int64) {
	s.content = append(s.content, make([]byte, max(0, size-int64(len(s.content))))...)
}

type rootDir struct{}

func (rootDir) Path() string { return "." }

// fetch asks a second time if it is told to.
func (s *stream) fetch(path string, distrustHoles bool) *source.Request {
	local, err := source.Open(source.Options{Root: filepath.Dir(path)})
	testenv.Check(s.t, err)
	defer local.Close()
	pass, err := local.Walk()
	testenv.Check(s.t, err)
	defer pass.Close()
	reader := pass.NewReader(s.t.Context(), nil)
	defer reader.Close()

	req := &source.Request{
		Entry: source.Entry{Dir: rootDir{}, Name: filepath.Base(path)},
		Want:  plan.Sum, Stream: s, DistrustHoles: distrustHoles, Done: func() {},
	}
	if reader.Fetch(req); errors.Is(req.Result.Err, source.ErrAgain) {
		reader.Fetch(req)
	}
	s.fillTo(s.size)
	return req
}

// expectCopy compares the stream, and what the request says of it, with the file as it is now.
func (s *stream) expectCopy(path string, req *source.Request) {
	s.t.Helper()
	want, err := os.ReadFile(path)
	testenv.Check(s.t, errors.Join(err, req.Result.Err, req.Result.TargetErr))
	if !bytes.Equal(s.content, want) || req.Result.Size != int64(len(want)) {
		s.t.Errorf("streamed %d bytes and reported %d, which differ from the file's %d", len(s.content), req.Result.Size, len(want))
	}
	if req.Inode.Sum != sumOf(want) || req.Result.Streamed != sumOf(s.given) {
		s.t.Error("a hash is wrong")
	}
}

const mib = 1 << 20

// newFile has 64 KiB of data at each offset, and holes elsewhere.
func newFile(t *testing.T, size int64, offsets ...int64) *os.File {
	file, err := os.Create(filepath.Join(t.TempDir(), "file"))
	testenv.Check(t, err)
	t.Cleanup(func() { _ = file.Close() })
	for _, offset := range offsets {
		testenv.Check(t, writeAt(file, offset, bytes.Repeat([]byte("data"), 16<<10)))
	}
	testenv.Check(t, file.Truncate(size))
	return file
}

func writeAt(file *os.File, offset int64, data []byte) error {
	_, err := file.WriteAt(data, offset)
	return err
}

func TestStreamLeavesOutHoles(t *testing.T) {
	for name, offsets := range map[string][]int64{"only a hole": nil, "at both ends": {mib}, "in the middle": {0, 4*mib - 100}} {
		t.Run(name, func(t *testing.T) {
			path, s := newFile(t, 4*mib, offsets...).Name(), &stream{t: t}
			if s.expectCopy(path, s.fetch(path, false)); s.size != 4*mib || s.data != int64(len(s.given)) || s.data > 3*mib {
				t.Errorf("announced %d of %d bytes, and gave %d", s.data, s.size, len(s.given))
			}
			if s.expectCopy(path, s.fetch(path, true)); s.data != 4*mib {
				t.Errorf("with holes distrusted, announced %d bytes", s.data)
			}
		})
	}
}

func TestStreamOfAnEmptyFile(t *testing.T) {
	path, s := newFile(t, 0).Name(), &stream{t: t}
	s.expectCopy(path, s.fetch(path, false))
}

func TestStreamCatchesUpWithAFileThatGrows(t *testing.T) {
	for _, size := range []int64{100, 2 * mib} {
		file := newFile(t, size, 0)
		s := &stream{t: t, meanwhile: func() error { return writeAt(file, size, []byte("one more line")) }}
		req := s.fetch(file.Name(), false)
		if s.expectCopy(file.Name(), req); !req.Result.Grew || req.Inode.Stat.Size <= size {
			t.Errorf("%+v", req)
		}
	}
}

func TestStreamLeavesOutTheHolesByWhichAFileGrows(t *testing.T) {
	file := newFile(t, 2*mib, 0)
	s := &stream{t: t, meanwhile: func() error { return errors.Join(writeAt(file, 4*mib, []byte("x")), file.Truncate(6*mib)) }}
	req := s.fetch(file.Name(), false)
	if s.expectCopy(file.Name(), req); !req.Result.Grew || fsx.HasTrueHoles(int(file.Fd())) && len(s.given) > mib {
		t.Errorf("%+v after %d bytes", req, len(s.given))
	}
}

func TestStreamFailsIfTheFileIsRewritten(t *testing.T) {
	const size = 4 * mib
	x := []byte("x")
	for name, change := range map[string]func(*os.File) error{
		"in place":                 func(f *os.File) error { return writeAt(f, 0, x) },
		"shorter":                  func(f *os.File) error { return f.Truncate(10) },
		"and longer":               func(f *os.File) error { return errors.Join(writeAt(f, 0, x), writeAt(f, size, x)) },
		"in a hole, and is longer": func(f *os.File) error { return errors.Join(writeAt(f, mib, x), writeAt(f, size, x)) },
	} {
		file := newFile(t, size, 0, 3*mib)
		s := &stream{t: t, meanwhile: func() error { return change(file) }}
		if got := s.fetch(file.Name(), false).Result; !errors.Is(got.Err, problem.Changing) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestStreamOfAFileThatMisstatesItsSize(t *testing.T) {
	s := &stream{t: t}
	s.expectCopy("/proc/version", s.fetch("/proc/version", false))
}

func TestStreamThatFailsIsTheTargetsFault(t *testing.T) {
	s := &stream{t: t, meanwhile: func() error { return syscall.EPIPE }}
	got := s.fetch(newFile(t, 2*mib, 0, mib).Name(), false).Result
	if got.Err != nil || !errors.Is(got.TargetErr, syscall.EPIPE) || len(s.given) >= int(s.data) {
		t.Errorf("%+v after %d bytes", got, len(s.given))
	}
}

func sumOf(content []byte) (sum plan.Hash) {
	short := xxh3.Hash128(content).Bytes()
	copy(sum[:], short[:])
	return sum
}
