// Copy copies a regular file to a new name. Each piece is a read linked to a
// write, and one system call carries eight pieces. It copies no more than the
// size that the file claims, which is 0 for most files in /proc.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"ringsync/examples/ring"
)

const (
	depth     = 8 // pieces under way at once
	pieceSize = 64 << 10
)

// piece is a part of the file that has yet to be copied.
type piece struct{ offset, length int64 }

// copyBatch tries each piece once, and returns what has to be tried again.
func copyBatch(r *ring.Ring, src, dst int, buffers []byte, batch []piece) (again []piece, err error) {
	for i, p := range batch {
		buf := buffers[i*pieceSize:][:p.length]
		read := ring.Transfer(ring.OpRead, src, buf, p.offset, uint64(2*i))
		read.Flags = ring.Link
		r.Push(read, ring.Transfer(ring.OpWrite, dst, buf, p.offset, uint64(2*i+1)))
	}
	if err := r.Submit(2 * len(batch)); err != nil {
		return nil, err
	}

	// Answers come in any order. The user data puts each in its place.
	var answers [2 * depth]ring.CQE
	for answer, ok := r.Pop(); ok; answer, ok = r.Pop() {
		answers[answer.UserData] = answer
	}
	for i, p := range batch {
		rest, err := remainder(p, answers[2*i], answers[2*i+1])
		if err != nil {
			return nil, err
		}
		again = append(again, rest...)
	}
	return again, nil
}

// remainder says what is left of a piece after its two answers.
func remainder(p piece, read, write ring.CQE) ([]piece, error) {
	got, put := int64(read.Result), int64(write.Result)
	switch {
	case read.Err() == unix.EINTR || write.Err() == unix.EINTR:
		return []piece{p}, nil
	case got < 0: // the cause; the write says only ECANCELED
		return nil, fmt.Errorf("read: %w", read.Err())
	case got == 0: // the file ends before this piece
		return nil, nil
	case got < p.length: // the write was cancelled, so ask for each part by itself
		return []piece{{p.offset, got}, {p.offset + got, p.length - got}}, nil
	case put < 0:
		return nil, fmt.Errorf("write: %w", write.Err())
	case put == 0:
		return nil, io.ErrShortWrite
	case put < p.length:
		return []piece{{p.offset + put, p.length - put}}, nil
	}
	return nil, nil
}

func copyBytes(r *ring.Ring, src, dst int, size int64) error {
	buffers, err := ring.Buffer(depth * pieceSize)
	if err != nil {
		return err
	}
	var todo []piece
	for next := int64(0); next < size || len(todo) > 0; {
		for ; next < size && len(todo) < depth; next += pieceSize {
			todo = append(todo, piece{next, min(pieceSize, size-next)})
		}
		n := min(depth, len(todo))
		again, err := copyBatch(r, src, dst, buffers, todo[:n])
		if err != nil {
			return err
		}
		todo = append(again, todo[n:]...)
	}
	return nil
}

func copyFile(from, to string) error {
	runtime.LockOSThread()
	r, err := ring.New(2 * depth)
	if err != nil {
		return err
	}
	defer r.Close()
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close() // until then, the collector cannot close it under the ring
	info, err := src.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", from)
	}
	dst, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	err = copyBytes(r, int(src.Fd()), int(dst.Fd()), info.Size())
	return errors.Join(err, dst.Close())
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: copy FILE NEW-FILE")
	}
	if err := copyFile(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}
