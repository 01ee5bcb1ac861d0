package wire

import "time"

// choice decides which frames are compressed. It is a pure function of those before.
type choice struct {
	// After a frame that did not shrink, pause frames are passed over; skip counts them down.
	pause, skip int

	// plain says that the link is faster than the compressor, or is on trial for that.
	plain            bool
	compressingSpeed float64 // in bytes a second, when last measured
	lostTrials       int
	measured         sample // since the last decision

	// thorough says that the compressor has had time to spare. It then takes nearly twice as long, and saves a few percent.
	thorough bool
	lately   sample
}

// sample is one frame, or the sum of several.
type sample struct {
	raw, compressed int // compressed is 0 if it was not
	// working is the time spent compressing, and elapsed all the time since the frame before.
	working, elapsed time.Duration
}

func (s *sample) add(next sample) {
	s.raw, s.working, s.elapsed = s.raw+next.raw, s.working+next.working, s.elapsed+next.elapsed
}

// isBusy reports that the compressor is what holds the link up.
func (s *sample) isBusy() bool { return s.working > s.elapsed*2/3 }

const (
	tooSmall     = 64       // to gain by compression
	largeEnough  = 16 << 10 // to show that content does not shrink
	longestPause = 32
	// A trial must outlast the buffers of the link, and it wastes bytes if the link
	// is the limit. So it comes only after several times as much has been compressed.
	trialBytes, bytesBeforeTrial = 8 << 20, 64 << 20
	bytesPerEffort               = 4 << 20
	mostDoublings                = 5
)

func (c choice) compresses(size int) bool { return size >= tooSmall && c.skip == 0 && !c.plain }

func (c choice) after(s sample) choice {
	switch {
	case c.skip > 0:
		c.skip--
		return c
	case s.raw >= largeEnough && s.compressed > s.raw-s.raw/32:
		c.pause = min(2*c.pause+1, longestPause)
		c.skip = c.pause
		return c
	case s.raw >= largeEnough:
		c.pause = 0
	}

	if s.compressed > 0 {
		c = c.withEffortAfter(s)
	}
	m := &c.measured
	m.add(s)
	speed := float64(m.raw) / m.elapsed.Seconds()
	switch {
	case c.plain && m.raw >= trialBytes:
		if c.plain = speed > c.compressingSpeed; !c.plain {
			c.lostTrials = min(c.lostTrials+1, mostDoublings)
		}
	case !c.plain && m.raw >= bytesBeforeTrial<<c.lostTrials:
		c.plain, c.compressingSpeed = m.isBusy(), speed
	default:
		return c
	}
	c.measured = sample{}
	return c
}

func (c choice) withEffortAfter(s sample) choice {
	if c.lately.add(s); c.lately.raw >= bytesPerEffort {
		c.thorough = c.lately.working < c.lately.elapsed/4 || c.thorough && !c.lately.isBusy()
		c.lately = sample{}
	}
	return c
}
