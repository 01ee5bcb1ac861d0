// Probe asks the kernel whether it has the operations with the given numbers.
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
	"unsafe"

	"ringsync/examples/ring"
)

// probe is the kernel's struct io_uring_probe, with room for every opcode.
type probe struct {
	_   [16]byte
	ops [256]struct {
		_, flags uint16
		_        uint32
	}
}

const supported = 1 // in flags

func report(opcodes []string) error {
	r, err := ring.New(5) // any size will do; the tutorial shows how this one is rounded
	if err != nil {
		return err
	}
	defer r.Close()
	var p probe
	if err := r.Register(ring.RegisterProbe, unsafe.Pointer(&p), len(p.ops)); err != nil {
		return err
	}
	for _, text := range opcodes {
		op, err := strconv.ParseUint(text, 10, 8)
		if err != nil {
			return fmt.Errorf("%q is not a number from 0 to 255", text)
		}
		fmt.Printf("opcode %d: %t\n", op, p.ops[op].flags&supported != 0)
	}
	return nil
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: probe OPCODE...")
	}
	if err := report(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}
