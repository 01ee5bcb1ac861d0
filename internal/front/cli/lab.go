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

func labCommand(term *terminal) *cli.Command {
	experiment := func(name, operand, usage, description string, run func(*cli.Context, lab.Lab) error, flags ...cli.Flag) *cli.Command {
		return &cli.Command{
			Name: name, Usage: usage, Flags: flags,
			UsageText:   strings.TrimSpace("ringsync lab " + name + " [flags] " + operand),
			Description: description,
			Action: func(c *cli.Context) error {
				if _, err := operands(c); err != nil && operand == "" {
					return err
				}
				duration, err := labDuration(c)
				if err != nil {
					return err
				}
				var begun atomic.Bool
				err = term.whileChanging(c.Context, func() error {
					return run(c, lab.Lab{Context: c.Context, Duration: duration, Print: func(line string) { begun.Store(true); term.print(line) }})
				})
				return term.failedLate(c, begun.Load(), err)
			},
		}
	}
	duration := valueFlag("", "duration", "run each measurement for `TIME`, from 10ms to 1m (default: 1s)")
	serverFlags := []cli.Flag{
		boolFlag("", "sqpoll", "have a kernel thread pick up the io_uring server's requests (SQPOLL)"),
		boolFlag("", "zero-copy", "have the io_uring server send without copying the data (SEND_ZC)"),
		boolFlag("", "per-core", "run a pinned thread with its own ring or epoll on each core; with --sqpoll, pin the kernel's thread to the next core (SQ_AFF)"),
		valueFlag("", "file-size", "answer with a scratch file of `SIZE`, up to 16M"),
	}
	return &cli.Command{
		Name:        "lab",
		Usage:       "run experiments that compare epoll with io_uring",
		UsageText:   "ringsync lab EXPERIMENT [flags]",
		Description: "epoll tells a program when it can read or write without waiting (readiness).\nio_uring does the read or write, and tells the program when it is done (completion).\nIts requests go through a ring, a queue that the program shares with the kernel.\nEvery number is measured on this machine. Start with:\n\n  ringsync lab models",
		Subcommands: []*cli.Command{
			experiment("models", "", "do one small read in three ways: blocking, epoll and io_uring", labModelsHelp, runLabModels,
				boolFlag("", "cancel", "show how each gives up on a read: a timeout, a cancel and a linked timeout")),
			experiment("syscall", "", "compare the cost of a system call with that of an io_uring request", labSyscallHelp,
				func(_ *cli.Context, l lab.Lab) error { return l.Syscall() }, duration),
			experiment("disk", "[DIR]", "time uncached random reads, and writes to a log, on a scratch file in DIR", labDiskHelp, runLabDisk,
				duration, valueFlag("", "size", "make the scratch file `SIZE`, from 1M to 64G (default: 256M)")),
			experiment("chain", "[DIR]", "copy small files in DIR by plain calls, and by chains of io_uring requests", labChainHelp, runLabChain,
				valueFlag("", "files", "copy `N` files, up to 10000 (default: 1000)"),
				valueFlag("", "size", "make each file `SIZE`, up to 1M (default: 4K)")),
			experiment("serve", "", "run a small server on epoll or io_uring", labServeHelp, runLabServe,
				append([]cli.Flag{
					valueFlag("", "model", "handle connections with `MODEL`: epoll or uring (default: epoll)"),
					valueFlag("", "proto", "speak `PROTOCOL`: echo or http (default: http)"),
					valueFlag("", "addr", "listen on `IP:PORT`; port 0 picks a free one (default: 127.0.0.1:8080)"),
					valueFlag("", "via", "send the file by `CALL`: sendfile or splice (default: sendfile for epoll, splice for uring)"),
				}, serverFlags...)...),
			experiment("net", "", "compare the epoll and io_uring servers under load from this machine", labNetHelp, runLabNet,
				append([]cli.Flag{
					duration,
					valueFlag("", "connections", "measure with each number of connections in `LIST`, up to 10000 (default: 10,100,1000,10000; with --file-size, 10,100)"),
					boolFlag("", "short-lived", "make a new connection for each request"),
				}, serverFlags...)...),
		},
	}
}

func labDuration(c *cli.Context) (time.Duration, error) {
	given := cmp.Or(c.String("duration"), "1s")
	duration, err := time.ParseDuration(given)
	if err != nil || duration < 10*time.Millisecond || duration > time.Minute {
		return 0, fmt.Errorf("--duration %s: expected a time from 10ms to 1m", text.Quote(given))
	}
	return duration, nil
}

func runLabModels(c *cli.Context, l lab.Lab) error {
	if c.Bool("cancel") {
		return l.GivingUp()
	}
	return l.Models(scratchPlace(""))
}

func runLabDisk(c *cli.Context, l lab.Lab) error {
	dir, dirErr := optionalOperand(c, "DIR")
	bytes, sizeErr := size(c, "size", 1)
	if err := cmp.Or(dirErr, sizeErr); err != nil {
		return err
	}
	if c.IsSet("size") && (bytes < 1<<20 || bytes > 64<<30) {
		return errors.New("--size must be from 1M to 64G")
	}
	return l.Disk(scratchPlace(dir), cmp.Or(bytes, 256<<20))
}

func runLabChain(c *cli.Context, l lab.Lab) error {
	dir, dirErr := optionalOperand(c, "DIR")
	files, filesErr := number(c, "files", 1, 10_000)
	bytes, sizeErr := size(c, "size", 1)
	if err := cmp.Or(dirErr, filesErr, sizeErr); err != nil {
		return err
	}
	if c.IsSet("size") && (bytes < 1 || bytes > 1<<20) {
		return errors.New("--size must be from 1 to 1M")
	}
	files, bytes = cmp.Or(files, 1000), cmp.Or(bytes, 4096)
	if files*bytes > 128<<20 {
		return errors.New("the files may hold 128M in all; lower --files or --size")
	}
	return l.Chain(scratchPlace(dir), int(files), int(bytes))
}

func runLabServe(c *cli.Context, l lab.Lab) error {
	opts := serve.Options{
		Model: cmp.Or(c.String("model"), "epoll"), Protocol: cmp.Or(c.String("proto"), "http"),
		SQPoll: c.Bool("sqpoll"), ZeroCopy: c.Bool("zero-copy"), PerCore: c.Bool("per-core"),
		Via: c.String("via"), Scratch: scratchPlace(""),
	}
	addr := cmp.Or(c.String("addr"), "127.0.0.1:8080")
	if port, ok := strings.CutPrefix(strings.TrimPrefix(addr, "localhost"), ":"); ok {
		addr = "127.0.0.1:" + port
	}
	var err error
	if opts.FileSize, err = labFileSize(c); err != nil {
		return err
	}
	if opts.Addr, err = netip.ParseAddrPort(addr); err != nil {
		return fmt.Errorf("--addr %s: expected IP:PORT, such as 127.0.0.1:8080", text.Quote(addr))
	}
	return l.Serve(opts)
}

func runLabNet(c *cli.Context, l lab.Lab) error {
	fileSize, err := labFileSize(c)
	if err != nil {
		return err
	}
	usual := "10,100,1000,10000"
	if fileSize > 0 {
		usual = "10,100"
	}
	var counts []int
	for field := range strings.SplitSeq(cmp.Or(c.String("connections"), usual), ",") {
		n, err := strconv.Atoi(field)
		if err != nil || n < 1 || n > 10_000 {
			return fmt.Errorf("--connections %s: expected whole numbers from 1 to 10000", text.Quote(field))
		}
		if n*fileSize > 1<<30 { // each connection finishes its last answer, however long that takes
			return fmt.Errorf("%d connections would have over 1G under way; lower --connections or --file-size", n)
		}
		counts = append(counts, n)
	}
	if err := checkThreadsForChildren(); err != nil {
		return err
	}
	return l.Net(lab.NetOptions{
		Connections: counts, ShortLived: c.Bool("short-lived"), FileSize: fileSize,
		PerCore: c.Bool("per-core"), SQPoll: c.Bool("sqpoll"), ZeroCopy: c.Bool("zero-copy"),
	})
}

// labFileSize returns the size of the file to serve, or 0 for none.
func labFileSize(c *cli.Context) (int, error) {
	bytes, err := size(c, "file-size", 1)
	if err == nil && c.IsSet("file-size") && (bytes < 1 || bytes > 16<<20) {
		err = errors.New("--file-size must be from 1 to 16M")
	}
	return int(bytes), cmp.Or(err, conflicts(c, [2]string{"file-size", "zero-copy"}))
}

// scratchPlace avoids /tmp, which is often in memory.
func scratchPlace(given string) string { return cmp.Or(given, os.Getenv("TMPDIR"), "/var/tmp") }
