package ring

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// RegisterBuffer pins mem as buffer 0 until Close, which spares the fixed
// operations from looking up its pages each time. The memory counts against
// RLIMIT_MEMLOCK, summed over the user's processes; past that the error is ENOMEM.
func (r *Ring) RegisterBuffer(mem []byte) error {
	vec := unix.Iovec{Base: &mem[0]}
	vec.SetLen(len(mem))
	err := r.register(registerBuffers, unsafe.Pointer(&vec), 1)
	r.registered = r.registered || err == nil
	return err
}

// Supports asks the kernel whether it knows all the given operations.
func (r *Ring) Supports(ops ...Op) (bool, error) {
	var p probe
	if err := r.register(registerProbe, unsafe.Pointer(&p), len(p.ops)); err != nil {
		return false, err
	}
	for _, op := range ops {
		if p.ops[op].flags&probeOpSupported == 0 {
			return false, nil
		}
	}
	return true, nil
}

func (r *Ring) register(what uintptr, arg unsafe.Pointer, count int) error {
	for {
		_, _, errno := unix.Syscall6(unix.SYS_IO_URING_REGISTER, uintptr(r.fd), what, uintptr(arg), uintptr(count), 0, 0)
		if errno == 0 {
			return nil
		}
		if errno != unix.EINTR {
			return os.NewSyscallError("io_uring_register", errno)
		}
	}
}
