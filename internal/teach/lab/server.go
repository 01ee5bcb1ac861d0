package lab

import (
	"fmt"
	"net/netip"
	"os"
	"os/signal"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/teach/lab/serve"
)

// The lines that a server prints, and Net reads.
const (
	listeningPrefix = "listening on "
	countsFormat    = "requests=%d syscalls=%d switches=%d connections=%d cpu_us=%d"
	byCorePrefix    = " requests_by_core="
	plainSends      = " (plain sends: zero-copy needs more ulimit -l)"
)

// Serve runs a server until the context ends. It prints its counts then, and on SIGUSR1.
func (l Lab) Serve(opts serve.Options) error {
	loops, err := serve.Loops(opts)
	if err != nil {
		return err
	}
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, unix.SIGUSR1)
	defer close(asked)
	defer signal.Stop(asked)
	go func() {
		for range asked {
			l.Print(countsLine(loops))
		}
	}()

	err = serve.Run(l.Context, opts, loops, func(addr netip.AddrPort) { l.Print(listeningPrefix + addr.String()) })
	if err == nil {
		l.Print(countsLine(loops))
	}
	return err
}

func countsLine(loops []*serve.Loop) string {
	var requests, syscalls, connections int64
	var byCore []string
	remark := ""
	for _, loop := range loops {
		answered := loop.Requests.Load()
		requests, syscalls, connections = requests+answered, syscalls+loop.Syscalls.Load(), connections+loop.Connections.Load()
		if loop.Core != serve.AnyCore {
			byCore = append(byCore, strconv.Itoa(loop.Core)+":"+strconv.FormatInt(answered, 10))
		}
		if loop.ZeroCopyRefused.Load() {
			remark = plainSends
		}
	}
	used := usageNow()
	line := fmt.Sprintf(countsFormat, requests, syscalls, used.switches, connections, used.cpu.Microseconds())
	if byCore != nil {
		line += byCorePrefix + strings.Join(byCore, ",")
	}
	return line + remark
}
