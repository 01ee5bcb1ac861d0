package compare

import (
	"context"

	"ringsync/internal/content/digest"
	"ringsync/internal/content/manifest"
	"ringsync/internal/model/event"
	"ringsync/internal/sys/fsx"
)

// reportEvery is how much of a file is read before Progress hears of it.
const reportEvery = 4 << 20

// hasher hashes one goroutine's files, and tells Options.Progress how far it is.
type hasher struct {
	reader    digest.Reader // match gives it a manifest's algorithm
	cached    bool
	lastMatch digest.Algorithm
	progress  func(files, bytes int64)
	meter     *event.Meter // to which holes are no work

	sides    int64 // how many times each byte is read: in the source and the copy, or only once
	read     int64 // of the present file, on all sides
	skipped  int64 // likewise, in holes
	reported int64 // of the present file
}

func newHasher(opts Options, sides int64) *hasher {
	h := &hasher{reader: digest.Reader{Hash: digest.Comparison}, cached: opts.Cached, progress: opts.Progress, meter: opts.meter, sides: sides}
	if h.progress != nil {
		h.reader.OnRead = h.onRead
	}
	if h.meter != nil {
		h.reader.OnSkip = func(bytes int64) { h.skipped += bytes }
	}
	return h
}

func (h *hasher) Close() { h.reader.Close() }

func (h *hasher) sum(ctx context.Context, file fsx.Ref) (digest.Sum, int64, error) {
	return h.reader.Named(ctx, file, !h.cached)
}

// match returns the algorithm by which a file has the entry's sum. It starts with
// the one that matched last, so a manifest of one kind has its files read once.
func (h *hasher) match(ctx context.Context, file fsx.Ref, want manifest.Entry) (by digest.Set, size int64, err error) {
	for left := want.Hashes; left != 0; left &^= h.reader.Hash.Only() {
		h.forgetFile()
		h.reader.Hash = left.Likeliest()
		if left.Has(h.lastMatch) {
			h.reader.Hash = h.lastMatch
		}
		sum, size, err := h.sum(ctx, file)
		if err != nil {
			return 0, 0, err
		}
		if sum == want.Sum {
			h.lastMatch = h.reader.Hash
			return h.lastMatch.Only(), size, nil
		}
	}
	return 0, 0, nil
}

func (h *hasher) onRead(bytes int) {
	h.read += int64(bytes)
	if more := h.read/h.sides - h.reported; more >= reportEvery {
		h.reported += more
		h.progress(0, more)
	}
}

// countFile reports the rest of a file that matched.
func (h *hasher) countFile(size int64) {
	if h.progress != nil {
		holes := h.skipped / h.sides
		h.meter.Pass(0, holes)
		h.progress(1, size-holes-h.reported)
	}
	h.read, h.skipped, h.reported = 0, 0, 0
}

// forgetFile takes back what was reported of a file, unless it was counted.
func (h *hasher) forgetFile() {
	if h.reported != 0 {
		h.progress(0, -h.reported)
	}
	h.read, h.skipped, h.reported = 0, 0, 0
}
