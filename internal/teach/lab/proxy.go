package lab

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"

	"ringsync/internal/sys/fsx"
	"ringsync/internal/teach/lab/serve"
)

// Proxy loads one server through a proxy on epoll, and through one on a ring.
// Each is a process of its own on loopback, and the counts are the proxy's alone.
func (l Lab) Proxy(connections []int, fileSize int) error {
	runtime.LockOSThread() // a server is killed when the thread that started it ends
	defer runtime.UnlockOSThread()
	const proxysOwn = 8 // descriptors, such as its listener
	if room := max(fsx.SpareDescriptors()-proxysOwn, 0) / 2; slices.Max(connections) > room {
		return fmt.Errorf("ulimit -n leaves room for only %d connections", room)
	}
	server, err := l.startServer(NetOptions{FileSize: fileSize}.servers()[0].flags, nil)
	if err != nil {
		return err
	}
	defer server.stop()

	plan := loadPlan{threads: 1, answer: serve.Answer(fileSize)}
	l.Print("Predict first: the ring will save most of the proxy's system calls. What share of its CPU time will it save?\n")
	l.Print(fmt.Sprintf("Clients ask a server for %d bytes through a proxy. The counts are the proxy's. Latency is in µs.", len(plan.answer)))
	l.Print("A piece is what one read took from a socket, in either direction. Syscalls are counted in the proxy's loop.\n")
	l.Print("connections  model   requests/s" + latencyHeading + "  pieces/req  syscalls/req  CPU µs/req")
	var missing error
	for _, plan.connections = range connections {
		for _, model := range []string{"epoll", "uring"} {
			if model == "uring" && missing != nil {
				continue
			}
			proxy, err := l.startServer([]string{"--model", model, "--forward", strconv.Itoa(int(server.addr.Port()))}, nil)
			if err != nil && model == "uring" && l.Context.Err() == nil {
				missing = err
				continue
			}
			if err == nil {
				err = l.measureProxy(proxy, model, plan)
			}
			if err != nil {
				return fmt.Errorf("%s with %d connections: %w", model, plan.connections, err)
			}
		}
	}
	l.Print("\nThe clients checked every byte of every answer.")
	if missing != nil {
		l.Print("\nThe ring proxy's lines are missing: " + missing.Error())
	}
	return nil
}

func (l Lab) measureProxy(proxy *serverProcess, model string, plan loadPlan) error {
	defer proxy.stop()
	r, err := l.loadServer(proxy, plan)
	if err != nil {
		return err
	}
	// A proxy does not know where a request ends. What it counts are pieces.
	requests, pieces := float64(r.latencies.total), r.requests
	l.Print(fmt.Sprintf("%11d  %-5s%13.0f%s%12.2f%14.3f%12.1f", plan.connections, model, requests/r.took.Seconds(),
		r.latencies.columns(), pieces/requests, r.syscalls/requests, r.cpuMicros/requests))
	return nil
}
