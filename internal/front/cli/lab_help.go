package cli

// What each experiment shows, and how to run it.
const (
	labModelsHelp = `Shows each step of one read, with its time. When epoll wakes you, the buffer is
still empty. When io_uring wakes you, it is full. epoll refuses a regular file.

  ringsync lab models
  ringsync lab models --cancel`

	labSyscallHelp = `Shows that a ring gains by batching. It times requests that do nothing (NOPs),
from 1 to 256 for each system call, beside a system call that does nothing.

  ringsync lab syscall --duration 100ms`

	labDiskHelp = `Shows what many reads at once gain, and what each then pays in latency.
The reads go past the cache (O_DIRECT). The log shows a job with nothing to
overlap: each record is flushed before the next is written.

  ringsync lab disk --size 1G /mnt/nvme`

	labChainHelp = `Shows that fewer system calls need not be faster. A chain is six requests that
run in order: open, open, read, write, close, close. One call submits many
chains. Every copy is checked, then removed. Chains need Linux 5.17.

  ringsync lab chain --files 5000 --size 16K`

	labServeHelp = `Shows one server written in two ways, for you to watch with strace or to load.
It prints its counts on SIGUSR1, and when it ends.

  ringsync lab serve --model uring --proto http --addr 127.0.0.1:8080`

	labNetHelp = `Shows what a request costs each server: system calls, CPU time and latency.
Calls are counted for the server's loop and, with strace, for its whole process.
With --file-size, it compares sendfile, splice, and splice through a ring.

  ringsync lab net --connections 10,1000
  ringsync lab net --connections 100 --short-lived
  ringsync lab net --file-size 64K`

	labProxyHelp = `Shows what a ring gains for a program that only passes bytes on. Clients ask a
server through each proxy in turn, all on loopback. The ring needs Linux 5.19.
Predict first: the ring will save most of the proxy's system calls. What share
of its CPU time will it save?

  ringsync lab proxy
  ringsync lab proxy --connections 10 --file-size 1M`

	labHandoffHelp = `Shows two ways to wake another thread with work. MSG_RING posts each job as a
completion in that thread's ring, and needs Linux 5.18. An eventfd is a counter
in the kernel that wakes its reader; the jobs then lie in shared memory.
Predict first: does MSG_RING beat an eventfd for one job at a time? For 64?

  ringsync lab handoff`
)
