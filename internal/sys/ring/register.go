package ring

import (
	"os"
	"slices"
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

// RegisterFiles makes a table of empty slots for FixedFile. A request on a
// slot skips the lookup and reference count of its descriptor.
func (r *Ring) RegisterFiles(slots int) error {
	empty := slices.Repeat([]int32{-1}, slots)
	return r.register(registerFiles, unsafe.Pointer(&empty[0]), slots)
}

// SetFiles fills the slots from first on; -1 empties one. A slot keeps its
// file open until it is emptied, whatever becomes of the descriptor.
func (r *Ring) SetFiles(first int, fds ...int32) error {
	update := filesUpdate{slot: uint32(first), fds: &fds[0]}
	done, err := r.registerCounting(registerFilesUpdate, unsafe.Pointer(&update), len(fds))
	if err == nil && done < len(fds) {
		err = os.NewSyscallError("io_uring_register", unix.EBADF)
	}
	return err
}

// LimitWorkers caps the kernel threads that run this thread's blocking file
// requests. It needs Linux 5.15.
func (r *Ring) LimitWorkers(most int) error {
	limits := [2]uint32{uint32(most), 0} // for files; 0 leaves sockets' limit alone
	return r.register(registerMaxWorkers, unsafe.Pointer(&limits), len(limits))
}

func (r *Ring) register(what uintptr, arg unsafe.Pointer, count int) error {
	_, err := r.registerCounting(what, arg, count)
	return err
}

func (r *Ring) registerCounting(what uintptr, arg unsafe.Pointer, count int) (int, error) {
	for {
		done, _, errno := unix.Syscall6(unix.SYS_IO_URING_REGISTER, uintptr(r.fd), what, uintptr(arg), uintptr(count), 0, 0)
		if errno == 0 {
			return int(done), nil
		}
		if errno != unix.EINTR {
			return 0, os.NewSyscallError("io_uring_register", errno)
		}
	}
}
