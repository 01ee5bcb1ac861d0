package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/urfave/cli/v2"

	"ringsync/internal/model/text"
	"ringsync/internal/teach/lab"
	"ringsync/internal/teach/lab/serve"
)

// labOptions is the flags of all the experiments.
type labOptions struct {
	duration           time.Duration
	cancel, shortLived bool
	size, files, port  int64
	addr, connections  string
	server             serve.Options
}

func labCommand(term *terminal) *cli.Command {
	o := &labOptions{duration: time.Second, files: 1000, addr: "127.0.0.1:8080", server: serve.Options{Model: "epoll", Protocol: "http"}}
	experiment := func(name, operand, usage, description string, run func(*cli.Context, lab.Lab) error, flags ...*flag) *cli.Command {
		return &cli.Command{
			Name: name, Usage: usage, Flags: table(flags...),
			UsageText:   strings.TrimSpace("ringsync lab " + name + " [flags] " + operand),
			Description: description,
			Action: func(c *cli.Context) error {
				if _, err := operands(c); err != nil && operand == "" {
					return err
				}
				var begun atomic.Bool
				err := term.whileChanging(c.Context, func() error {
					return run(c, lab.Lab{Context: c.Context, Duration: o.duration, Print: func(line string) { begun.Store(true); term.print(line) }})
				})
				return term.failedLate(c.Context, begun.Load(), err)
			},
		}
	}
	duration := parsed("duration", "run each measurement for `TIME`, from 10ms to 1m (default: 1s)", func(value string) (err error) {
		if o.duration, err = time.ParseDuration(value); err != nil || o.duration < 10*time.Millisecond || o.duration > time.Minute {
			return errors.New("expected a time from 10ms to 1m")
		}
		return nil
	})
	serverFlags := []*flag{
		on("sqpoll", "have a kernel thread pick up the io_uring server's requests (SQPOLL)", &o.server.SQPoll),
		on("zero-copy", "have the io_uring server send without copying the data (SEND_ZC)", &o.server.ZeroCopy),
		on("per-core", "run a pinned thread with its own ring or epoll on each core; with --sqpoll, pin the kernel's thread to the next core (SQ_AFF)", &o.server.PerCore),
		sizeWithin("file-size", "answer with a scratch file of `SIZE`, up to 16M", &o.server.FileSize, 1, 16<<20, "1 to 16M").without("zero-copy"),
	}
	return &cli.Command{
		Name:        "lab",
		Usage:       "run experiments that compare epoll with io_uring",
		UsageText:   "ringsync lab EXPERIMENT [flags]",
		Description: "epoll tells a program when it can read or write without waiting (readiness).\nio_uring does the read or write, and tells the program when it is done (completion).\nIts requests go through a ring, a queue that the program shares with the kernel.\nEvery number is measured on this machine. Start with:\n\n  ringsync lab models",
		Subcommands: []*cli.Command{
			experiment("models", "", "do one small read in three ways: blocking, epoll and io_uring", labModelsHelp, o.runModels,
				on("cancel", "show how each gives up on a read: a timeout, a cancel and a linked timeout", &o.cancel)),
			experiment("syscall", "", "compare the cost of a system call with that of an io_uring request", labSyscallHelp,
				func(_ *cli.Context, l lab.Lab) error { return l.Syscall() }, duration),
			experiment("disk", "[DIR]", "time uncached random reads, and writes to a log, on a scratch file in DIR", labDiskHelp, o.runDisk,
				duration, sizeWithin("size", "make the scratch file `SIZE`, from 1M to 64G (default: 256M)", &o.size, 1<<20, 64<<30, "1M to 64G")),
			experiment("chain", "[DIR]", "copy small files in DIR by plain calls, and by chains of io_uring requests", labChainHelp, o.runChain,
				number("files", "copy `N` files, up to 10000 (default: 1000)", &o.files, 1, 10_000),
				sizeWithin("size", "make each file `SIZE`, up to 1M (default: 4K)", &o.size, 1, 1<<20, "1 to 1M")),
			experiment("serve", "", "run a small server on epoll or io_uring", labServeHelp, o.runServe,
				append([]*flag{
					word("model", "handle connections with `MODEL`: epoll or uring (default: epoll)", &o.server.Model),
					word("proto", "speak `PROTOCOL`: echo or http (default: http)", &o.server.Protocol),
					word("addr", "listen on `IP:PORT`; port 0 picks a free one (default: 127.0.0.1:8080)", &o.addr),
					word("via", "send the file by `CALL`: sendfile or splice (default: sendfile for epoll, splice for uring)", &o.server.Via),
					number("forward", "be a TCP proxy for the server on `PORT` of 127.0.0.1", &o.port, 1, 65535).without("proto"),
				}, serverFlags...)...),
			experiment("net", "", "compare the epoll and io_uring servers under load from this machine", labNetHelp, o.runNet,
				append([]*flag{
					duration,
					word("connections", "measure with each number of connections in `LIST`, up to 10000 (default: 10,100,1000,10000; with --file-size, 10,100)", &o.connections),
					on("short-lived", "make a new connection for each request", &o.shortLived),
				}, serverFlags...)...),
			experiment("proxy", "", "compare a TCP proxy on epoll with one on io_uring, on this machine", labProxyHelp, o.runProxy,
				duration,
				word("connections", "measure with each number of connections in `LIST`, up to 1000 (default: 1,10,100)", &o.connections),
				sizeWithin("file-size", "answer with a scratch file of `SIZE`, up to 1M", &o.server.FileSize, 1, 1<<20, "1 to 1M")),
			experiment("handoff", "", "hand work between two threads, by MSG_RING and by an eventfd", labHandoffHelp,
				func(_ *cli.Context, l lab.Lab) error { return l.Handoff() }, duration),
		},
	}
}

func sizeWithin[T int | int64](name, usage string, field *T, least, most T, limits string) *flag {
	return size(name, usage, field, 1).then(func(string) error {
		if *field < least || *field > most {
			return fmt.Errorf("--%s must be from %s", name, limits)
		}
		return nil
	})
}

func (o *labOptions) runModels(_ *cli.Context, l lab.Lab) error {
	if o.cancel {
		return l.GivingUp()
	}
	return l.Models(scratchPlace(""))
}

func (o *labOptions) runDisk(c *cli.Context, l lab.Lab) error {
	dir, err := optionalOperand(c, "DIR")
	if err != nil {
		return err
	}
	return l.Disk(scratchPlace(dir), cmp.Or(o.size, 256<<20))
}

func (o *labOptions) runChain(c *cli.Context, l lab.Lab) error {
	dir, err := optionalOperand(c, "DIR")
	if err != nil {
		return err
	}
	files, bytes := o.files, cmp.Or(o.size, 4096)
	if files*bytes > 128<<20 {
		return errors.New("the files may hold 128M in all; lower --files or --size")
	}
	return l.Chain(scratchPlace(dir), int(files), int(bytes))
}

func (o *labOptions) runServe(_ *cli.Context, l lab.Lab) error {
	opts, addr := o.server, o.addr
	opts.Scratch, opts.Forward = scratchPlace(""), int(o.port)
	if port, ok := strings.CutPrefix(strings.TrimPrefix(addr, "localhost"), ":"); ok {
		addr = "127.0.0.1:" + port
	}
	var err error
	if opts.Addr, err = netip.ParseAddrPort(addr); err != nil {
		return fmt.Errorf("--addr %s: expected IP:PORT, such as 127.0.0.1:8080", text.Quote(addr))
	}
	return l.Serve(opts)
}

func (o *labOptions) runNet(_ *cli.Context, l lab.Lab) error {
	fileSize, usual := o.server.FileSize, "10,100,1000,10000"
	if fileSize > 0 {
		usual = "10,100"
	}
	counts, err := o.connectionCounts(usual, 10_000)
	if err != nil {
		return err
	}
	if err := checkThreadsForChildren(); err != nil {
		return err
	}
	return l.Net(lab.NetOptions{
		Connections: counts, ShortLived: o.shortLived, FileSize: fileSize,
		PerCore: o.server.PerCore, SQPoll: o.server.SQPoll, ZeroCopy: o.server.ZeroCopy,
	})
}

func (o *labOptions) runProxy(_ *cli.Context, l lab.Lab) error {
	counts, err := o.connectionCounts("1,10,100", serve.MaxProxied)
	if err != nil {
		return err
	}
	if err := checkThreadsForChildren(); err != nil {
		return err
	}
	return l.Proxy(counts, o.server.FileSize)
}

func (o *labOptions) connectionCounts(usual string, most int) (counts []int, err error) {
	for field := range strings.SplitSeq(cmp.Or(o.connections, usual), ",") {
		n, err := strconv.Atoi(field)
		if err != nil || n < 1 || n > most {
			return nil, fmt.Errorf("--connections %s: expected whole numbers from 1 to %d", text.Quote(field), most)
		}
		if n*o.server.FileSize > 1<<30 { // each connection finishes its last answer, however long that takes
			return nil, fmt.Errorf("%d connections would have over 1G under way; lower --connections or --file-size", n)
		}
		counts = append(counts, n)
	}
	return counts, nil
}

// scratchPlace avoids /tmp, which is often in memory.
func scratchPlace(given string) string { return cmp.Or(given, os.Getenv("TMPDIR"), "/var/tmp") }
