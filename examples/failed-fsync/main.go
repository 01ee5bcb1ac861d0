// Failed-fsync links a request to one that fails, to see whether the link holds it back.
package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"ringsync/examples/ring"
)

const opFsync = 3

// try links a NOP to a request. In a real program, the NOP would be the rename that publishes a file.
func try(r *ring.Ring, name string, first ring.SQE) error {
	first.Flags = ring.Link
	r.Push(first, ring.SQE{Op: ring.OpNop, UserData: 1})
	if err := r.Submit(2); err != nil {
		return err
	}
	var results [2]string
	for answer, ok := r.Pop(); ok; answer, ok = r.Pop() {
		results[answer.UserData] = cmp.Or(unix.ErrnoName(unix.Errno(-answer.Result)), "done")
	}
	fmt.Printf("%s: %s, the request linked after it: %s\n", name, results[0], results[1])
	return nil
}

func run() error {
	runtime.LockOSThread()
	r, err := ring.New(2)
	if err != nil {
		return err
	}
	defer r.Close()
	buf, err := ring.Buffer(1)
	if err != nil {
		return err
	}
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0) // it can be neither written nor flushed
	if err != nil {
		return err
	}
	defer full.Close()
	fd := int(full.Fd())
	if err := try(r, "WRITE", ring.Transfer(ring.OpWrite, fd, buf, 0, 0)); err != nil {
		return err
	}
	return try(r, "FSYNC", ring.SQE{Op: opFsync, FD: int32(fd)})
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}
