package send

import "time"

// leastInFlight keeps a link with no delay busy. It is well above what a receiver holds back before it gives credit.
const leastInFlight = 4 << 20

// flight bounds the bytes that are on their way by what the link needs: leastInFlight, and twice what it
// delivers in its shortest round trip. More would only wait in queues, and be lost if the link dropped.
type flight struct {
	sent, credited int64
	needed         int64
	shortest       time.Duration
	marks          []mark
}

// mark is a moment in the sending, whose credit has yet to come.
type mark struct {
	at             time.Time
	sent, credited int64
}

func (f *flight) hasRoom() bool { return f.sent-f.credited < leastInFlight+f.needed }

func (f *flight) send(cost int64, now func() time.Time) {
	const markEvery = 128 << 10
	before := f.sent
	if f.sent += cost; f.sent/markEvery != before/markEvery {
		f.marks = append(f.marks, mark{now(), f.sent, f.credited})
	}
}

func (f *flight) credit(amount int64, now time.Time) {
	f.credited += amount
	var last mark
	for len(f.marks) > 0 && f.marks[0].sent <= f.credited {
		last, f.marks = f.marks[0], f.marks[1:]
	}
	took := now.Sub(last.at)
	if last.sent == 0 || took <= 0 {
		return
	}
	if f.shortest == 0 || took < f.shortest {
		f.shortest = took
	}
	// It sinks slowly, so that a pause at either end does not empty a long link.
	f.needed = max(int64(2*float64(f.credited-last.credited)*float64(f.shortest)/float64(took)), f.needed-amount/4)
}
