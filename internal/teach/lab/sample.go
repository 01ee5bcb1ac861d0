package lab

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
)

// sample is a scratch directory that holds files of one size, each with bytes of its own.
type sample struct {
	ctx     context.Context
	root    string
	sources int // root, open
	names   []string
	size    int
}

// newSample makes the files in parent, if there is room for them and for that many copies.
func newSample(ctx context.Context, parent string, files, size, copies int) (*sample, error) {
	root, err := os.MkdirTemp(parent, "ringsync-lab-")
	if err != nil {
		return nil, problem.Entry("make a scratch directory in", parent, errors.Unwrap(err))
	}
	s := &sample{ctx: ctx, root: root, size: size}
	if s.sources, err = fsx.OpenRoot(root); err != nil {
		return nil, errors.Join(err, os.Remove(root))
	}
	if err := s.fill(files, copies); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", text.Quote(parent), err), s.remove())
	}
	return s, nil
}

func (s *sample) fill(files, copies int) error {
	needed := int64(files) * int64(s.size+blockSize) * int64(copies+1)
	if free, _, ok := fsx.Space(s.sources); ok && free < needed {
		return errors.New("the copies do not fit; lower --files or --size")
	}
	random, content := rand.NewChaCha8([32]byte{}), make([]byte, s.size)
	for i := range files {
		name := strconv.Itoa(i)
		_, _ = random.Read(content)
		if err := cmp.Or(s.ctx.Err(), os.WriteFile(filepath.Join(s.root, name), content, createMode)); err != nil {
			return err
		}
		s.names = append(s.names, name)
	}
	return nil
}

// withNewDir passes an empty directory to use. It stays until the end, because
// a filesystem can be slower to create files just after it has removed some.
func (s *sample) withNewDir(use func(dir int) error) error {
	path, err := os.MkdirTemp(s.root, "copy-")
	if err != nil {
		return err
	}
	dir, err := fsx.OpenRoot(path)
	if err != nil {
		return err
	}
	defer fsx.Close(dir)
	return use(dir)
}

// check compares each copy in dir with its source.
func (s *sample) check(dir int) error {
	wantBuf, gotBuf := make([]byte, s.size+1), make([]byte, s.size+1) // the spare byte shows a copy that is too long
	for _, name := range s.names {
		want, sourceErr := readSmall(s.sources, name, wantBuf)
		got, copyErr := readSmall(dir, name, gotBuf)
		if err := cmp.Or(s.ctx.Err(), sourceErr, copyErr); err != nil {
			return err
		}
		if !bytes.Equal(got, want) {
			return fmt.Errorf("the copy of file %s differs from its source", name)
		}
	}
	return nil
}

func readSmall(dir int, name string, buf []byte) ([]byte, error) {
	fd, err := fsx.Open(dir, name, unix.O_RDONLY, 0, false)
	if err != nil {
		return nil, os.NewSyscallError("open", err)
	}
	defer fsx.Close(fd)
	n, err := unix.Read(fd, buf)
	return buf[:max(n, 0)], os.NewSyscallError("read", err)
}

func (s *sample) remove() error {
	fsx.Close(s.sources)
	return os.RemoveAll(s.root)
}
