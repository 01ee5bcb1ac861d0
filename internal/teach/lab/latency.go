package lab

import (
	"fmt"
	"math/bits"
	"time"
)

// keptBits is how many leading bits of a time are kept. So a time under 512 µs
// is exact, and a longer one is less than 0.4% short.
const keptBits = 9

// latencies counts times in microseconds, in the same memory however long a measurement runs.
type latencies struct {
	counts [32][1 << keptBits]int64 // by how many bits were dropped, then by those kept
	total  int64
}

func (l *latencies) add(took time.Duration) {
	micros := uint64(took.Microseconds())
	dropped := max(bits.Len64(micros)-keptBits, 0)
	l.counts[dropped][micros>>dropped]++
	l.total++
}

func (l *latencies) merge(other *latencies) {
	for dropped := range other.counts {
		for kept, n := range &other.counts[dropped] {
			l.counts[dropped][kept] += n
		}
	}
	l.total += other.total
}

// percentile returns the time that the given share of all times does not exceed.
func (l *latencies) percentile(share float64) int {
	var seen int64
	for dropped := range l.counts {
		for kept, n := range &l.counts[dropped] {
			if seen += n; float64(seen) >= share*float64(l.total) {
				return kept << dropped
			}
		}
	}
	return 0
}

const latencyHeading = "      p50      p99    p99.9"

func (l *latencies) columns() string {
	return fmt.Sprintf("%9d%9d%9d", l.percentile(.5), l.percentile(.99), l.percentile(.999))
}
