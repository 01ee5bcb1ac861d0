// Exercises checks your work on the numbered files in this directory.
// Change one, and run the program again.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"time"

	"ringsync/examples/ring"
)

// check tries one exercise. It gets a fresh ring, and three buffers from mmap.
type check func(r *ring.Ring, buffers [][]byte) error

// try gives up on a check that hangs, which is what most mistakes with a ring do.
func try(c check) error {
	outcome := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		defer func() {
			switch reason := recover().(type) {
			case nil:
			case string: // the ring refused something
				outcome <- errors.New(reason)
			default: // a crash, whose line you will want to see
				panic(reason)
			}
		}()
		outcome <- withRing(c)
	}()
	select {
	case err := <-outcome:
		return err
	case <-time.After(10 * time.Second):
		return errors.New("it hangs; does it wait for an answer that cannot come?")
	}
}

func withRing(c check) error {
	r, err := ring.New(8)
	if err != nil {
		return err
	}
	defer r.Close()
	memory, err := ring.Buffer(12) // never freed, as a wrong solution may leave a read under way
	if err != nil {
		return err
	}
	if err := c(r, [][]byte{memory[0:4], memory[4:8], memory[8:12]}); err != nil {
		return err
	}
	if _, ok := r.Pop(); ok {
		return errors.New("an answer was left in the ring")
	}
	return nil
}

func main() {
	log.SetFlags(0)
	if err := try(func(*ring.Ring, [][]byte) error { return nil }); err != nil {
		log.Fatal(err) // no exercise is to blame
	}
	status := 0
	for _, exercise := range []struct {
		file  string
		check check
	}{
		{"1_batch.go", checkBatch(readBlocks)},
		{"2_order.go", checkOrder(readPipes)},
		{"3_timeout.go", checkTimeout(readWithin)},
		{"4_ring.go", checkRing(newRing)},
		{"5_copier.go", checkCopier(copyAll)},
		{"6_fixed.go", checkFixed(copyFixed)},
	} {
		verdict := "solved"
		if err := try(exercise.check); err != nil {
			verdict, status = err.Error(), 1
		}
		fmt.Printf("%-13s %s\n", exercise.file, verdict)
	}
	os.Exit(status)
}
