package testenv

import (
	"os"
	"os/exec"
	"runtime"
	"sync"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// NameCalls are the system calls that give an entry a name or take one away, and FlushCalls those that wait for the disk.
var (
	NameCalls  = []uint32{unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT, unix.SYS_SYMLINKAT, unix.SYS_UNLINKAT}
	FlushCalls = []uint32{unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_SYNCFS}
)

// StartIntercepted starts cmd. Each time that it or a descendant makes one of the system calls, that call waits until
// before has returned. before runs in another goroutine, for one call at a time, and never after stop has returned.
func StartIntercepted(t testing.TB, cmd *exec.Cmd, calls []uint32, before func()) (stop func()) {
	t.Helper()
	var listener int
	var refused error
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with its filter
		if listener, refused = listenFor(calls); refused != nil {
			close(started)
			return
		}
		started <- cmd.Start()
	}()
	Check(t, <-started)
	if refused != nil {
		Skip(t, "needs to intercept system calls: "+refused.Error())
	}

	stopped, stopper, err := os.Pipe()
	Check(t, err)
	var server sync.WaitGroup
	server.Go(func() { answerCalls(listener, int(stopped.Fd()), before) })
	stop = sync.OnceFunc(func() {
		_ = stopper.Close()
		server.Wait()
		_, _ = stopped.Close(), unix.Close(listener)
	})
	t.Cleanup(stop)
	return stop
}

// listenFor puts a seccomp filter on this thread, which its children inherit.
func listenFor(calls []uint32) (listener int, err error) {
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // the call's number
	for _, call := range calls {
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: call, Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return -1, err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}

// notice and answer are struct seccomp_notif and struct seccomp_notif_resp.
type (
	notice struct {
		id uint64
		_  [72]byte
	}
	answer struct {
		id    uint64
		_     [12]byte
		flags uint32
	}
)

func answerCalls(listener, stopped int, before func()) {
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}, {Fd: int32(stopped), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); err != nil {
			continue
		}
		if ready[0].Revents&unix.POLLIN == 0 || ready[1].Revents != 0 {
			return
		}
		// Both requests fail if the caller has been killed, or interrupted. Then it makes the call again.
		var call notice
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call))); errno != 0 {
			continue
		}
		before()
		goOn := answer{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&goOn)))
	}
}
