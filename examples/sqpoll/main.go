// Sqpoll queues a request while the kernel's polling thread is awake, and
// another when it has fallen asleep.
package main

import (
	"fmt"
	"log"
	"runtime"
	"time"

	"ringsync/examples/ring"
)

func poll() error {
	runtime.LockOSThread()
	r, err := ring.NewWith(4, ring.Params{Flags: ring.SetupSQPoll, SQThreadIdle: 100})
	if err != nil {
		return err
	}
	defer r.Close()
	nop := ring.SQE{Op: ring.OpNop}
	show := func(step string) {
		time.Sleep(20 * time.Millisecond) // time for the thread to act, if it will
		fmt.Printf("%-10s asleep=%-5t queued=%d ready=%d\n", step+":", r.Asleep(), r.Queued(), r.Ready())
	}

	r.Push(nop)
	if err := r.Submit(1); err != nil {
		return err
	}
	show("started")

	r.Push(nop)
	show("pushed")

	for !r.Asleep() {
		time.Sleep(10 * time.Millisecond)
	}
	show("paused")

	r.Push(nop)
	show("pushed")

	if err := r.Submit(3); err != nil {
		return err
	}
	show("submitted")
	return nil
}

func main() {
	log.SetFlags(0)
	if err := poll(); err != nil {
		log.Fatal(err)
	}
}
