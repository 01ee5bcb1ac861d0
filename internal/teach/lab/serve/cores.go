package serve

import (
	"os"

	"golang.org/x/sys/unix"
)

// AnyCore leaves a thread's place to the scheduler.
const AnyCore = -1

// maxLoops bounds the memory, since each ring has megabytes of buffers.
const maxLoops = 64

// Loop is one thread of a server. It has its own listener, its own connections,
// and its own ring or epoll instance, so the loops need no lock between them.
type Loop struct {
	Counts
	Core     int // that its thread is pinned to
	PollCore int // that its ring's SQPOLL thread is pinned to
}

// Loops returns one loop, or with PerCore one for each core that the process may use.
func Loops(opts Options) ([]*Loop, error) {
	if !opts.PerCore {
		return []*Loop{{Core: AnyCore, PollCore: AnyCore}}, nil
	}
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return nil, os.NewSyscallError("sched_getaffinity", err)
	}
	var cores []int
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, core)
		}
	}
	var loops []*Loop
	for len(cores) > 0 && len(loops) < maxLoops {
		loop, taken := &Loop{Core: cores[0], PollCore: AnyCore}, 1
		if opts.SQPoll { // its thread spins, so it gets a core to itself if one is left
			taken = min(2, len(cores))
			loop.PollCore = cores[taken-1]
		}
		loops, cores = append(loops, loop), cores[taken:]
	}
	return loops, nil
}

// pin keeps the calling thread on one core.
func pin(core int) error {
	if core == AnyCore {
		return nil
	}
	var only unix.CPUSet
	only.Set(core)
	return os.NewSyscallError("sched_setaffinity", unix.SchedSetaffinity(0, &only))
}
