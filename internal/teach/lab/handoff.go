package lab

import (
	"errors"
	"fmt"
	"runtime"
	"time"
)

// lastRound marks the jobs after which the second thread stops.
const lastRound = 1 << 63

// answerTo is the whole of a job, so that only the handing over is measured. It is 0 only for 0.
func answerTo(job uint64) uint64 { return 3 * job }

// A mailbox is one thread's end of a way to hand numbers over. None of them is 0.
type mailbox interface {
	// exchange sends out, and waits until in is full. Either may be empty.
	exchange(out, in []uint64) error
	spent() effort
	close()
}

// effort is what a mailbox has asked of the kernel.
type effort struct{ syscalls, sqes int }

func (e *effort) spent() effort { return *e }

func (e *effort) entered(submitted, _ int) { e.syscalls, e.sqes = e.syscalls+1, e.sqes+submitted }

type handoffWay struct {
	label string
	open  func(batch int) ([2]mailbox, error)
}

// Handoff passes batches of jobs from one thread to another and back, by eventfd and by MSG_RING.
func (l Lab) Handoff() error {
	ways := []handoffWay{{"eventfd, plain calls", openPlainBells}, {"eventfd in rings", openRingBells}, {"MSG_RING", openMessengers}}
	missing := messagesAllowed()
	if missing != nil {
		ways = ways[:1]
	}
	l.Print("Predict first: does MSG_RING beat an eventfd for one job at a time? Does it for 64?\n")
	l.Print("In a round, one thread hands a batch of jobs to another, and waits for the answers. Latency is a round's, in µs.")
	l.Print("The last four columns are for one round, and for both threads. Syscalls are counted in their loops.\n")
	l.Print(fmt.Sprintf("batch  %-20s%11s%s  syscalls   SQEs  switches  CPU µs", "way", "jobs/s", latencyHeading))
	for _, batch := range []int{1, 8, 64} {
		for _, way := range ways {
			cells, err := l.timeHandoff(way, batch)
			if err != nil {
				return fmt.Errorf("%s: %w", way.label, err)
			}
			l.Print(fmt.Sprintf("%5d  %-20s%s", batch, way.label, cells))
		}
	}
	l.Print("\nEvery answer was checked against its job.")
	if missing != nil {
		l.Print("\nThe rings' lines are missing: " + missing.Error())
	}
	return nil
}

func (l Lab) timeHandoff(way handoffWay, batch int) (string, error) {
	boxes, err := way.open(batch)
	if err != nil {
		return "", err
	}
	var times latencies
	before, start := usageNow(), time.Now()
	err = onTwoThreads(l.Duration+patienceMsec*time.Millisecond,
		func() error { return l.handOut(boxes[0], batch, &times) },
		func() error { return answerJobs(boxes[1], batch) })
	if err != nil {
		return "", err // a thread may still wait in its mailbox, so both stay open
	}
	took, used := time.Since(start), usageNow().since(before)
	first, second := boxes[0].spent(), boxes[1].spent()
	boxes[0].close()
	boxes[1].close()
	rounds := float64(times.total)
	return fmt.Sprintf("%11.0f%s%10.2f%7.0f%10.2f%8.1f", rounds*float64(batch)/took.Seconds(), times.columns(),
		float64(first.syscalls+second.syscalls)/rounds, float64(first.sqes+second.sqes)/rounds,
		float64(used.switches)/rounds, float64(used.cpu.Microseconds())/rounds), l.Context.Err()
}

// onTwoThreads returns at the first failure, since the other thread would wait for ever.
func onTwoThreads(limit time.Duration, first, second func() error) error {
	results, late := make(chan error, 2), time.After(limit)
	for _, work := range []func() error{first, second} {
		go func() {
			runtime.LockOSThread() // requests belong to the thread that submitted them
			defer runtime.UnlockOSThread()
			results <- work()
		}()
	}
	for range 2 {
		select {
		case err := <-results:
			if err != nil {
				return err
			}
		case <-late:
			return errors.New("a thread got no answer")
		}
	}
	return nil
}

// handOut numbers its jobs, so that a lost, repeated or stale answer is a wrong one.
func (l Lab) handOut(box mailbox, batch int, times *latencies) error {
	jobs, answers := make([]uint64, batch), make([]uint64, batch)
	var number, mark uint64
	for start := time.Now(); mark != lastRound; {
		sent := time.Now()
		if sent.Sub(start) >= l.Duration || l.Context.Err() != nil {
			mark = lastRound
		}
		for i := range jobs {
			number++
			jobs[i] = number | mark
		}
		if err := box.exchange(jobs, answers); err != nil {
			return err
		}
		times.add(time.Since(sent))
		for i, job := range jobs {
			if answers[i] != answerTo(job) {
				return fmt.Errorf("job %d got a wrong answer", job&^lastRound)
			}
		}
	}
	return nil
}

func answerJobs(box mailbox, batch int) error {
	jobs, answers := make([]uint64, batch), make([]uint64, 0, batch)
	var err error
	for err == nil && jobs[0]&lastRound == 0 {
		err = box.exchange(answers, jobs)
		answers = answers[:0]
		for _, job := range jobs {
			answers = append(answers, answerTo(job))
		}
	}
	if err != nil {
		return err
	}
	return box.exchange(answers, nil)
}
