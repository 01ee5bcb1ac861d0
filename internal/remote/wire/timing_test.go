package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

// These tests run on synctest's clock, which is exact and takes no time.

func expectElapsed(t *testing.T, start time.Time, least, most time.Duration) {
	t.Helper()
	if took := time.Since(start); took < least || took > most {
		t.Errorf("took %v, want %v to %v", took, least, most)
	}
}

func TestLoneMessageIsNotHeldBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := newLinks(t, Options{}, Options{})
		start := time.Now()
		_ = near.Send(1, []byte("alone"))
		expectMessage(t, far, 1, []byte("alone"))
		expectElapsed(t, start, 0, linger)
	})
}

func TestSilenceIsAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, far := newLinks(t, Options{}, Options{Timeout: time.Minute})
		start := time.Now()
		expectEnd(t, far, ErrStalled)
		expectElapsed(t, start, time.Minute, 70*time.Second)
	})
}

func TestIdleLinkLastsWithHeartbeatsOrWithoutTimeout(t *testing.T) {
	for _, opts := range []Options{{Timeout: time.Minute, Heartbeat: 20 * time.Second}, {}} {
		synctest.Test(t, func(t *testing.T) {
			near, far := newLinks(t, Options{Heartbeat: opts.Heartbeat}, Options{Timeout: opts.Timeout})
			time.AfterFunc(10*time.Minute, func() { _ = near.Send(1) })
			expectMessage(t, far, 1, nil)
		})
	}
}

func TestTrickleIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := newChannel(t)
		go func() {
			for _, one := range plainFrame(0, 1, 2, 'h', 'i') {
				time.Sleep(40 * time.Second)
				_, _ = a.w.Write([]byte{one})
			}
		}()
		expectMessage(t, newLink(t, b, Options{Timeout: time.Minute}), 1, []byte("hi"))
	})
}

func TestRoundTripIsTheWaitForTheFirstFrame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := newChannel(t)
		near := newLink(t, a, Options{})
		time.Sleep(50 * time.Millisecond)
		newLink(t, b, Options{})
		if synctest.Wait(); near.RoundTrip() != 50*time.Millisecond {
			t.Error(near.RoundTrip())
		}
	})
}

func TestRateLimitCoversAllChannels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rate = 1000 // so a frame takes longer than the timeout
		near, far := newLinks(t, Options{BytesPerSecond: rate}, Options{Timeout: time.Second})
		a, b := newChannel(t)
		far.Join(b.open)
		near.Join(a.open)
		start := time.Now()
		for i := range byte(10) { // one at a time: the clock stands still while a goroutine waits for a mutex
			_ = near.Send(i, noise(i, 10*rate))
			expectMessage(t, far, i, noise(i, 10*rate))
		}
		expectElapsed(t, start, 100*time.Second, 105*time.Second)
	})
}

func TestLimitedWriteEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		var written bytes.Buffer
		n, err := NewLimit(1000).Write(ctx, &written, make([]byte, 1<<20))
		if !errors.Is(err, context.Canceled) || n != written.Len() || n < 900 || n > 1100 {
			t.Errorf("reported %d and wrote %d: %v", n, written.Len(), err)
		}
	})
}

func TestSmallestLimits(t *testing.T) {
	for rate, takes := range map[int64]time.Duration{0: 0, 1: 9 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			if n, err := NewLimit(rate).Write(t.Context(), io.Discard, make([]byte, 10)); n != 10 || err != nil {
				t.Error(n, err)
			}
			expectElapsed(t, start, takes, takes)
		})
	}
}
