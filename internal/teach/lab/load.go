package lab

import (
	"cmp"
	"context"
	"net/netip"
	"sync"
	"time"
)

// loadPlan describes the clients of one measurement.
type loadPlan struct {
	connections, threads int
	shortLived           bool
	answer               []byte // to expect
}

// load is the threads that share a plan's connections.
type load []*loadThread

type loadResult struct {
	latencies *latencies
	took      time.Duration
}

func (p loadPlan) connect(ctx context.Context, server netip.AddrPort) (l load, err error) {
	threads := min(p.threads, p.connections)
	for i := range threads {
		thread, err := newLoadThread(ctx, p, server, (p.connections+i)/threads)
		if err != nil {
			l.close()
			return nil, err
		}
		l = append(l, thread)
	}
	return l, nil
}

// run sends requests for the duration, and waits for the last answers.
func (l load) run(ctx context.Context, duration time.Duration) (loadResult, error) {
	each, errs := make([]latencies, len(l)), make([]error, len(l))
	start := time.Now()
	var threads sync.WaitGroup
	for i, thread := range l {
		threads.Go(func() { errs[i] = thread.run(ctx, start.Add(duration), &each[i]) })
	}
	threads.Wait()
	all := loadResult{&latencies{}, time.Since(start)}
	for i := range each {
		all.latencies.merge(&each[i])
	}
	return all, cmp.Or(errs...)
}

func (l load) close() {
	for _, thread := range l {
		thread.close()
	}
}
