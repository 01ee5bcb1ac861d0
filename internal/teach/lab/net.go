package lab

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"

	"ringsync/internal/sys/fsx"
	"ringsync/internal/teach/lab/serve"
)

// NetOptions choose the servers that Net compares, and their load.
type NetOptions struct {
	Connections      []int
	ShortLived       bool // each request has a new connection
	FileSize         int  // of the file to serve; 0 for a greeting
	PerCore          bool
	SQPoll, ZeroCopy bool // for the ring server
}

// netServer is one line's server.
type netServer struct {
	model, via string
	flags      []string
}

func (o NetOptions) servers() []netServer {
	servers := []netServer{{model: "epoll"}, {model: "uring"}}
	if o.FileSize > 0 {
		servers = []netServer{{model: "epoll", via: "sendfile"}, {model: "epoll", via: "splice"}, {model: "uring", via: "splice"}}
	}
	for i := range servers {
		s := &servers[i]
		add := func(wanted bool, flags ...string) {
			if wanted {
				s.flags = append(s.flags, flags...)
			}
		}
		add(true, "--model", s.model)
		add(o.FileSize > 0, "--file-size", strconv.Itoa(o.FileSize), "--via", s.via)
		add(o.PerCore, "--per-core")
		add(o.SQPoll && s.model == "uring", "--sqpoll")
		add(o.ZeroCopy && s.model == "uring", "--zero-copy")
	}
	return servers
}

// room is how many connections ulimit -n allows.
func (o NetOptions) room() int {
	if o.FileSize > 0 {
		return fsx.SpareDescriptors() / 3 // a socket, and both ends of a pipe
	}
	return fsx.SpareDescriptors()
}

// netRun is one table, and the notes that go below it.
type netRun struct {
	Lab
	NetOptions
	load            loadPlan
	noRing, noTrace bool // so it is not tried again
	notes           []string
}

// Net starts each server as a process of its own on loopback, and loads it
// with each number of connections.
func (l Lab) Net(opts NetOptions) error {
	runtime.LockOSThread() // a server is killed when the thread that started it ends
	defer runtime.UnlockOSThread()
	room := opts.room()
	if slices.Min(opts.Connections) > room {
		return fmt.Errorf("ulimit -n leaves room for only %d connections", room)
	}
	loops, err := serve.Loops(serve.Options{PerCore: opts.PerCore})
	if err != nil {
		return err
	}
	n := &netRun{Lab: l, NetOptions: opts, load: loadPlan{threads: len(loops), shortLived: opts.ShortLived, answer: serve.Answer(opts.FileSize)}}
	n.heading()
	for _, count := range opts.Connections {
		if count > room {
			n.notes = append(n.notes, fmt.Sprintf("%d connections were left out: ulimit -n leaves room for %d.", count, room))
			continue
		}
		n.load.connections = count
		for _, server := range opts.servers() {
			if err := n.measure(server); err != nil {
				return fmt.Errorf("%s with %d connections: %w", server.model, count, err)
			}
		}
	}
	for _, note := range n.notes {
		l.Print("\n" + note)
	}
	return nil
}

func (n *netRun) heading() {
	n.Print("Each connection sends an HTTP request as soon as it has its last answer. Latency is in µs.")
	if n.ShortLived {
		n.Print("It is closed and made anew for each request. Latency includes connecting.")
	}
	via := ""
	if n.FileSize > 0 {
		via = "  via"
		n.Print(fmt.Sprintf("Each answer is a cached file of %d bytes.", n.FileSize))
	}
	if n.PerCore {
		n.Print(fmt.Sprintf("A server has a pinned thread on each of %d cores. As many threads make the load, on the same cores.", n.load.threads))
	}
	if n.PerCore && n.SQPoll {
		n.Print("The ring server gives every second core to an SQPOLL thread instead.")
	}
	n.Print("Syscalls are counted in the server's loop. Switches are context switches of the whole server.")
	n.Print("Process adds the calls of Go's runtime, which strace counts in a second run. CPU is the whole server's.\n")
	n.Print("connections  model   requests/s" + latencyHeading + "  syscalls/req  switches/req  process/req  CPU µs/req" + via)
}

func (n *netRun) measure(server netServer) error {
	if server.model == "uring" && n.noRing {
		return nil
	}
	process, err := n.startServer(server.flags, nil)
	if err != nil && server.model == "uring" && n.Context.Err() == nil {
		n.noRing, n.notes = true, append(n.notes, "The ring server's lines are missing: "+err.Error())
		return nil
	}
	if err != nil {
		return err
	}
	r, err := n.loadServer(process, n.load)
	process.stop()
	if err != nil {
		return err
	}

	inLoop := r.syscalls / r.requests
	line := fmt.Sprintf("%11d  %-5s%13.0f%s%14.3f%14.3f%13s%12.1f", n.load.connections, server.model, float64(r.latencies.total)/r.took.Seconds(),
		r.latencies.columns(), inLoop, r.switches/r.requests, n.processCalls(server, inLoop), r.cpuMicros/r.requests)
	if server.via != "" {
		line += "  " + server.via
	}
	if r.plainSends {
		line += plainSends
	}
	if err := n.Context.Err(); err != nil {
		return err
	}
	n.Print(line)
	return nil
}

// processCalls returns the cell for the whole process, which is a dash if it could not be measured.
func (n *netRun) processCalls(server netServer, inLoop float64) string {
	if n.noTrace {
		return "-"
	}
	others, err := n.otherCalls(server, n.load)
	if err != nil {
		n.noTrace, n.notes = true, append(n.notes, "The count for the whole process is missing: "+err.Error())
		return "-"
	}
	return fmt.Sprintf("%.3f", inLoop+others)
}

// netResult is one measurement, as the server and its clients saw it.
type netResult struct {
	serverCounts
	loadResult
}

func (l Lab) loadServer(server *serverProcess, plan loadPlan) (r netResult, err error) {
	load, err := plan.connect(l.Context, server.addr)
	if err != nil {
		return r, err
	}
	defer load.close()
	// One round first, so that accepting the connections is not measured.
	if _, err := load.run(l.Context, 0); err != nil {
		return r, err
	}
	before, err := server.counts()
	if err != nil {
		return r, err
	}
	if r.loadResult, err = load.run(l.Context, l.Duration); err != nil {
		return r, err
	}
	after, err := server.counts()
	r.serverCounts = after.since(before)
	return r, err
}
