package progress

import (
	"slices"
	"time"

	"ringsync/internal/model/event"
)

// Rereading is which files of the destination a run hashes.
type Rereading int

// The choices.
const (
	FewOrNone Rereading = iota
	Existing            // those that it does not copy
	All
)

// A file takes as long as so many bytes, beside its content. The figures need only be about right, since the speed is measured in them too.
const (
	bytesPerWorkedFile = 64 << 10
	bytesPerFile       = 4 << 10
)

const longestSpan = time.Minute

type sample struct {
	at time.Time
	event.Reading
	// safe is Bytes without those that are still on their way to the device. It does not go back.
	safe int64
}

// moved is the bytes that have been written to a device, or read.
func (s *sample) moved() float64 { return float64(s.Worked.Bytes - (s.Bytes - s.safe) + s.Reread) }

func (s *sample) effort() float64 {
	return s.moved() + float64(s.Worked.Files)*bytesPerWorkedFile + float64(s.Files)*bytesPerFile
}

// totalData leaves out the holes, unless the run has proved them wrong: it hashes them, or they were compressed data.
func (s *sample) totalData() int64 {
	if data := s.TotalBytes - s.TotalHoles; data >= max(s.Worked.Bytes, s.Reread) {
		return data
	}
	return s.TotalBytes
}

// history is the readings of the last minute.
type history struct {
	began   time.Time
	working time.Time // since when; a login or a survey comes before that
	samples []sample
}

func (h *history) add(at time.Time, r event.Reading) {
	next := sample{at, r, max(r.Bytes-r.Unwritten, 0)}
	switch {
	case len(h.samples) == 0, r.Files+r.Bytes+r.Reread == 0, r.Files < h.last().Files, r.Copied < h.last().Copied: // the last two in another try
		h.samples, h.working = nil, at
	default:
		next.safe = min(max(next.safe, h.last().safe), r.Bytes)
	}
	h.samples = append(slices.DeleteFunc(h.samples, func(s sample) bool { return at.Sub(s.at) > longestSpan }), next)
}

func (h *history) last() *sample { return &h.samples[len(h.samples)-1] }

// ago returns the oldest sample within the span.
func (h *history) ago(span time.Duration) *sample {
	return &h.samples[slices.IndexFunc(h.samples, func(s sample) bool { return h.last().at.Sub(s.at) <= span })]
}

// recent returns where the measuring starts. The span grows with the run, so that the estimate steadies, but it soon leaves
// behind the first moments, when caches make a device look fast.
func (h *history) recent() *sample {
	return h.ago(max(h.last().at.Sub(h.working)/2, 5*time.Second))
}

// rate is the bytes that are moved in a second. Files that were passed over do not count.
func (h *history) rate() float64 {
	from, now := h.recent(), h.last()
	return ratio(now.moved()-from.moved(), now.at.Sub(from.at).Seconds(), 0)
}

// left returns 0 if there is no telling. It expects the rest of the tree to need as much work as the recent part did.
func (h *history) left(reads Rereading) time.Duration {
	from, now := h.recent(), h.last()
	speed := ratio(now.effort()-from.effort(), now.at.Sub(from.at).Seconds(), 0)
	if !now.Counted || speed < 1 {
		return 0
	}
	data := now.totalData()
	files, bytes := float64(now.TotalFiles-now.Files), float64(min(now.TotalBytes-now.Bytes, data-now.Worked.Bytes))
	fileShare := min(ratio(float64(now.Worked.Files-from.Worked.Files), float64(now.Files-from.Files), 1), 1)
	byteShare := min(ratio(float64(now.Worked.Bytes-from.Worked.Bytes), float64(now.Bytes-from.Bytes), 1), 1)
	if now.Bytes-from.Bytes > data { // most of that was holes, which tell nothing of the rest
		byteShare = fileShare
	}
	toMove := max(bytes*byteShare, min(bytes, float64(now.InHand)))
	switch unread := float64(data - now.Reread); reads {
	case Existing:
		toMove = min(max(unread-float64(now.Copied), 0), bytes)
	case All:
		if now.Copied == from.Copied { // what is in hand is only being read
			toMove = 0
		}
		toMove += min(max(unread, 0), bytes+float64(now.Copied))
	case FewOrNone:
	}
	effort := toMove + float64(now.Bytes-now.safe) + files*(fileShare*bytesPerWorkedFile+bytesPerFile)
	const longest = 1000 * time.Hour
	return time.Duration(min(max(effort/speed, 0), longest.Seconds()) * float64(time.Second))
}

func ratio(part, whole, unknown float64) float64 {
	if whole <= 0 {
		return unknown
	}
	return max(part/whole, 0)
}
