// Overflow lets twelve answers come to a completion queue that holds eight.
package main

import (
	"fmt"
	"log"
	"runtime"

	"ringsync/examples/ring"
)

func popAll(r *ring.Ring) (userData []uint64) {
	for answer, ok := r.Pop(); ok; answer, ok = r.Pop() {
		userData = append(userData, answer.UserData)
	}
	return userData
}

func overflow() error {
	runtime.LockOSThread()
	r, err := ring.New(4)
	if err != nil {
		return err
	}
	defer r.Close()
	show := func(step string) { fmt.Printf("%s: ready=%d overflowed=%t\n", step, r.Ready(), r.Overflowed()) }

	for n := uint64(1); n <= 12; n++ {
		r.Push(ring.SQE{Op: ring.OpNop, UserData: n})
		if r.Queued() == 4 {
			if err := r.Submit(0); err != nil {
				return err
			}
			show(fmt.Sprint(n, " requests"))
		}
	}
	show(fmt.Sprint("popped ", popAll(r)))
	if err := r.Submit(1); err != nil {
		return err
	}
	show("entered")
	show(fmt.Sprint("popped ", popAll(r)))
	return nil
}

func main() {
	log.SetFlags(0)
	if err := overflow(); err != nil {
		log.Fatal(err)
	}
}
