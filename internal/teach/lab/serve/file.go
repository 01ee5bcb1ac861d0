package serve

import (
	"fmt"
	"math/rand/v2"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// Answer is what a server sends for an ordinary request: the greeting, or else
// a file of fileSize bytes. Those are the same in every run, so a client can check them.
func Answer(fileSize int) []byte {
	if fileSize == 0 {
		return []byte(Response)
	}
	content := make([]byte, fileSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return append([]byte(fileHead(fileSize)+"\r\n"), content...)
}

func fileHead(size int) string {
	return fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Type: application/octet-stream\r\nContent-Length: %d\r\n", size)
}

// staticFile holds a whole answer, headers too, so that sending the file is all that a request costs.
type staticFile struct {
	fd   int
	size int
	head string
}

func newStaticFile(dir string, size int) (*staticFile, error) {
	fd, err := fsx.OpenScratch(dir)
	if err != nil {
		return nil, problem.Entry("make a scratch file in", dir, err)
	}
	answer := Answer(size)
	n, err := unix.Pwrite(fd, answer, 0)
	if err == nil && n < len(answer) {
		err = unix.ENOSPC
	}
	if err != nil {
		fsx.Close(fd)
		return nil, problem.Entry("fill a scratch file in", dir, err)
	}
	return &staticFile{fd: fd, size: len(answer), head: fileHead(size)}, nil
}

// next says which part of the file comes next, for a client that is still due
// that many bytes. They may be of several answers.
func (f *staticFile) next(due int) (offset int64, length int) {
	length = (due-1)%f.size + 1
	return int64(f.size - length), length
}

// relay is a connection's pipe. One end of a splice must be a pipe, so a file
// reaches a socket in two steps. The pipe holds references to the file's pages, and no copy.
type relay struct {
	ends []int // nil until the first use; then the reading end, and the writing end
	held int   // bytes in the pipe
}

func (r *relay) open(counts *Counts) error {
	if r.ends != nil {
		return nil
	}
	ends := make([]int, 2)
	counts.Syscalls.Add(1)
	if err := unix.Pipe2(ends, unix.O_CLOEXEC); err != nil {
		return os.NewSyscallError("pipe", err)
	}
	r.ends = ends
	return nil
}

func (r *relay) close(counts *Counts) {
	for _, fd := range r.ends {
		counts.Syscalls.Add(1)
		fsx.Close(fd)
	}
	r.ends = nil
}
