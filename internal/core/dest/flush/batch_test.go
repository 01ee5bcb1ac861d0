package flush

import (
	"testing"
)

func TestWhenABatchIsFull(t *testing.T) {
	for name, c := range map[string]struct {
		maxWaiting, batches, waiting, bytes int64
		want                                int
	}{
		"by its files":                   {1 << 20, 1, 0, 0, maxBatchFiles},
		"by its part of the descriptors": {100, 4, 0, 0, 25},
		"by the files of all batches":    {100, 2, 97, 0, 3},
		"by its bytes":                   {1 << 20, 1, 0, maxBatchBytes / 4, 4},
	} {
		f := &Flusher{On: true, MaxWaiting: c.maxWaiting}
		b := f.NewBatch()
		f.batches.Store(c.batches)
		f.waiting.Store(c.waiting)
		files := 1
		for !b.Add(&Ticket{}, -1, nil, c.bytes) { // with no descriptor, the free space is unknown
			files++
		}
		for _, ticket := range append(b.files, &Ticket{}) {
			f.Release(ticket)
		}
		if files != c.want || f.waiting.Load() != c.waiting {
			t.Errorf("%s: full at %d, want %d; %d still wait", name, files, c.want, f.waiting.Load())
		}
	}
}
