package tune_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"ringsync/internal/core/tune"
)

const firstWorkers, mostWorkers = 4, 64

// device gives the files a second, and the share of the processors, at a number of workers.
type device func(workers float64) (rate, busy float64)

// server answers after a delay, and takes so many requests at once.
func server(secondsAFile, atOnce float64) device {
	return func(workers float64) (float64, float64) {
		rate := min(workers, atOnce) / secondsAFile
		return rate, rate / 40_000
	}
}

// seekingDisk has a quarter of the speed with ten workers that it has with one.
func seekingDisk(workers float64) (float64, float64) { return 300 / math.Pow(workers, 0.6), 0.02 }

// ssd is limited by the processors, until too many workers contend for them.
func ssd(workers float64) (float64, float64) {
	busy := min(workers/2, 1)
	return 40_000 * busy / (1 + max(workers-8, 0)/100), busy
}

// simulate returns the share of the best fixed number's speed that the controller
// reaches over each phase, and the most workers that it used.
func simulate(seed uint64, noise float64, each time.Duration, phases ...device) (shares []float64, peak int) {
	const tick = 5 * time.Millisecond
	random := rand.New(rand.NewPCG(seed, 0))
	state, sample, luck := tune.Start(firstWorkers, mostWorkers), tune.Sample{}, 1.0
	for _, d := range phases {
		var done, best float64
		for workers := 1.0; workers <= mostWorkers; workers++ {
			rate, _ := d(workers)
			best = max(best, rate)
		}
		for range each / tick {
			rate, busy := d(float64(state.Workers))
			work := rate * tick.Seconds()
			done, peak = done+work, max(peak, state.Workers)
			sample = tune.Sample{Elapsed: sample.Elapsed + tick, Work: sample.Work + work*luck, Busy: busy}
			if state.Accepts(sample) {
				state, sample, luck = state.Next(sample), tune.Sample{}, 1+noise*(2*random.Float64()-1)
			}
		}
		shares = append(shares, done/each.Seconds()/best)
	}
	return shares, peak
}

func TestNearTheBestFixedNumber(t *testing.T) {
	for name, c := range map[string]struct {
		device   device
		duration time.Duration
		share    float64
	}{
		"a short run onto a file server": {server(0.012, 1000), time.Second, 0.8},
		"a long one":                     {server(0.012, 1000), time.Minute, 0.95},
		"a server that takes 16 at once": {server(0.012, 16), 10 * time.Second, 0.9},
		"a distant server":               {server(0.3, 1000), time.Minute, 0.9},
		"a disk that seeks":              {seekingDisk, time.Minute, 0.85},
		"an SSD":                         {ssd, 10 * time.Second, 0.99},
	} {
		for seed := range uint64(20) {
			if shares, _ := simulate(seed, 0.1, c.duration, c.device); shares[0] < c.share {
				t.Errorf("%s, seed %d: %.2f of the best speed, want %.2f", name, seed, shares[0], c.share)
			}
		}
	}
}

func TestBusyProcessorsGetNoMoreWorkers(t *testing.T) {
	if _, peak := simulate(1, 0.3, time.Minute, ssd); peak != firstWorkers {
		t.Errorf("%d workers were tried", peak)
	}
}

func TestFollowsAChangeOfDevice(t *testing.T) {
	shares, peak := simulate(1, 0.1, 5*time.Minute, seekingDisk, server(0.012, 1000), seekingDisk)
	for i, share := range shares {
		if share < 0.8 || peak > mostWorkers {
			t.Errorf("phase %d: %.2f of the best speed, with up to %d workers", i, share, peak)
		}
	}
}

func TestBacksOff(t *testing.T) {
	swamped := func(workers float64) (float64, float64) { return 400 / min(max(workers/2, 1), 4), 0.02 }
	for name, after := range map[string]struct {
		device device
		share  float64
	}{
		"the processors become busy":          {ssd, 0.9},     // staying at 64 gives 0.64
		"a disk is as slow with 8 as with 64": {swamped, 0.5}, // and here 0.25
	} {
		for seed := range uint64(20) {
			if shares, _ := simulate(seed, 0.1, 5*time.Minute, server(0.012, 1000), after.device); shares[1] < after.share {
				t.Errorf("%s, seed %d: %.2f of the best speed", name, seed, shares[1])
			}
		}
	}
}
