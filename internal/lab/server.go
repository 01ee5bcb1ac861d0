package lab

import (
	"fmt"
	"net/netip"
	"os"
	"os/signal"

	"golang.org/x/sys/unix"

	"ringsync/internal/lab/serve"
)

// The lines that a server prints, and Net reads.
const (
	listeningPrefix = "listening on "
	countsFormat    = "requests=%d syscalls=%d switches=%d connections=%d"
	plainSends      = " (plain sends: zero-copy needs more ulimit -l)"
)

// Serve runs a server until the context ends. It prints its counts then, and on SIGUSR1.
func (l Lab) Serve(opts serve.Options) error {
	var counts serve.Counts
	report := func() {
		var usage unix.Rusage
		_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // cannot fail
		line := fmt.Sprintf(countsFormat, counts.Requests.Load(), counts.Syscalls.Load(), usage.Nvcsw+usage.Nivcsw, counts.Connections.Load())
		if counts.ZeroCopyRefused.Load() {
			line += plainSends
		}
		l.Print(line)
	}
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, unix.SIGUSR1)
	defer close(asked)
	defer signal.Stop(asked)
	go func() {
		for range asked {
			report()
		}
	}()

	err := serve.Run(l.Context, opts, &counts, func(addr netip.AddrPort) { l.Print(listeningPrefix + addr.String()) })
	if err == nil {
		report()
	}
	return err
}
