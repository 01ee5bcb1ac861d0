package wire

import (
	"bytes"
	"fmt"
	"testing"
	"time"
)

// stretch is a number of full frames over a simulated link. Speeds are in MB a second.
type stretch struct {
	frames      int
	link, cpu   float64
	shrinksTo   float64
	least, most float64 // the bounds of the share of frames that are compressed
}

// run returns the share that was compressed. The compressor works while the link carries the frame before.
func (s stretch) run(c *choice) float64 {
	takes := func(bytes int, speed float64) time.Duration { return time.Duration(float64(bytes) / speed * 1e3) }
	count := 0
	for range s.frames {
		seen := sample{raw: maxFrame, elapsed: takes(maxFrame, s.link)}
		if c.compresses(maxFrame) {
			count++
			seen.compressed, seen.working = int(maxFrame*s.shrinksTo), takes(maxFrame, s.cpu)
			seen.elapsed = max(seen.working, takes(seen.compressed, s.link))
		}
		*c = c.after(seen)
	}
	return float64(count) / float64(s.frames)
}

func TestChoiceFollowsTheLinkAndTheContent(t *testing.T) {
	const cpu, text, random = 250, 0.25, 1.0
	for name, stretches := range map[string][]stretch{
		"a slow link keeps compressing":                 {{4000, 10, cpu, text, 1, 1}},
		"a link that is faster than the CPU stops":      {{300, 1000, cpu, text, 0.5, 0.9}, {4000, 1000, cpu, text, 0, 0}},
		"a link that loses its trials has few":          {{20000, 150, cpu, text, 0.98, 0.999}},
		"a link that slows down compresses again":       {{1000, 1000, cpu, text, 0, 0.3}, {1000, 10, cpu, text, 0.93, 1}},
		"a link that speeds up stops":                   {{1000, 10, cpu, text, 1, 1}, {4000, 1000, cpu, text, 0, 0.15}},
		"random data is passed over, and text is not":   {{1000, 10, cpu, random, 0.01, 0.05}, {longestPause, 10, cpu, text, 0, 1}, {1000, 10, cpu, text, 1, 1}},
		"one random frame costs the text only one more": {{1, 10, cpu, random, 1, 1}, {100, 10, cpu, text, 0.99, 1}, {1, 10, cpu, random, 1, 1}, {100, 10, cpu, text, 0.99, 1}},
	} {
		var c choice
		for i, s := range stretches {
			if got := s.run(&c); got < s.least || got > s.most {
				t.Errorf("%s: in stretch %d, %.3f of the frames were compressed; want %v to %v", name, i, got, s.least, s.most)
			}
		}
	}
}

func TestSmallFramesDecideNothing(t *testing.T) {
	c := choice{}.after(sample{raw: 100, compressed: 110}).after(sample{})
	if !c.compresses(tooSmall) || c.compresses(tooSmall-1) {
		t.Errorf("%+v", c)
	}
}

func TestEffortFollowsTheTimeToSpare(t *testing.T) {
	const cpu, text = 250, 0.25
	var c choice
	for _, row := range []struct {
		link     float64
		thorough bool
	}{{100, false}, {30, false}, {10, true}, {30, true}, {100, false}} {
		if (stretch{frames: 32, link: row.link, cpu: cpu, shrinksTo: text}).run(&c); c.thorough != row.thorough {
			t.Errorf("%+v: got %v", row, c.thorough)
		}
	}
}

func TestFramesExpandAcrossAChangeOfEffort(t *testing.T) {
	in := &inbox{}
	p := packer{spare: &in.spare}
	for i, thorough := range []bool{false, false, true, true, false, true} {
		want := bytes.Repeat(fmt.Appendf(nil, "frame %d.", i), maxFrame/8>>(i%3*5))
		f := in.spare.get()
		_, _ = f.Write(want)
		p.choice = choice{thorough: thorough}
		if got, err := in.expand(p.pack(f)); err != nil || !bytes.Equal(got.stored(), want) {
			t.Fatalf("frame %d: %v", i, err)
		}
	}
}
