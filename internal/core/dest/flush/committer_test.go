package flush

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/volume"
	"ringsync/internal/model/event"
)

// probe is a waiter that notes what is done to it.
type probe struct {
	flushes      atomic.Int64
	beforeNaming int64
	named        chan struct{}
	onFlush      func()
}

func newProbe() *probe { return &probe{named: make(chan struct{}), onFlush: func() {}} }

func (*probe) StartWriting()   {}
func (p *probe) FlushFile(int) { p.onFlush(); p.flushes.Add(1) }
func (p *probe) TakeName()     { p.beforeNaming = p.flushes.Load(); close(p.named) }

func newCommitter(ctx context.Context, mostItems int) *Committer {
	return NewCommitter(&Flusher{On: true, Log: event.NewLog(ctx, event.Sink{}), Helpers: func() int { return 4 }}, mostItems)
}

// posing returns a volume of the kind, whose syncfs costs nothing.
func posing(t *testing.T, v *volume.Volume) *volume.Volume {
	fd, err := unix.MemfdCreate("volume", 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Close(fd) })
	v.FlushFD = fd
	return v
}

func TestWhichFilesGetAFlushOfTheirOwn(t *testing.T) {
	const closed = 1 << 30
	for name, c := range map[string]struct {
		item Item
		want int64
	}{
		"few":               {Item{Volume: posing(t, &volume.Volume{Kind: unix.XFS_SUPER_MAGIC}), Files: Few}, Few},
		"many":              {Item{Volume: posing(t, &volume.Volume{Kind: unix.XFS_SUPER_MAGIC}), Files: Few + 1}, 0},
		"many, but alone":   {Item{Volume: posing(t, &volume.Volume{Kind: unix.XFS_SUPER_MAGIC}), Files: 300, Alone: true}, 300},
		"many on overlayfs": {Item{Volume: posing(t, &volume.Volume{Kind: unix.OVERLAYFS_SUPER_MAGIC}), Files: 300}, 300},
		"many on FUSE":      {Item{Volume: posing(t, &volume.Volume{Kind: unix.FUSE_SUPER_MAGIC}), Files: 300}, 300},
		"syncfs fails":      {Item{Volume: &volume.Volume{Kind: unix.XFS_SUPER_MAGIC, FlushFD: closed}, Files: 300}, 300},
	} {
		committer, p := newCommitter(t.Context(), 100), newProbe()
		c.item.Waiter = p
		committer.Add(c.item)
		committer.Drain()
		if stopped := committer.flusher.Log.Stopped(); p.beforeNaming != c.want || stopped != (c.item.Volume.FlushFD == closed) {
			t.Errorf("%s: %d flushes before the name, want %d; stopped: %v", name, p.beforeNaming, c.want, stopped)
		}
	}
}

func TestALoneFileGetsItsNameInTimeEvenAfterAStop(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	stop()
	p := newProbe()
	newCommitter(ctx, 100).Add(Item{Waiter: p, Volume: &volume.Volume{FlushFD: -1}, Files: 1})
	if <-p.named; p.beforeNaming != 1 {
		t.Error("it was named without a flush")
	}
}

func TestWorkersStayCloseToASlowDevice(t *testing.T) {
	for name, c := range map[string]struct{ mostItems, bytes, want int64 }{
		"by descriptors": {10, 0, 10},
		"by bytes":       {1000, leastBatchBytes / 2, 4},
	} {
		committer, v := newCommitter(t.Context(), int(c.mostItems)), &volume.Volume{FlushFD: -1}
		release, probes := make(chan struct{}), []*probe{}
		for range c.want {
			committer.MakeRoom()
			p := newProbe()
			p.onFlush, probes = func() { <-release }, append(probes, p)
			committer.Add(Item{Waiter: p, Volume: v, Files: 1, Bytes: c.bytes})
		}
		go func() {
			for !committer.HoldsBack() && t.Context().Err() == nil {
				time.Sleep(time.Millisecond)
			}
			close(release)
		}()
		if committer.MakeRoom(); probes[0].flushes.Load() == 0 {
			t.Errorf("%s: there was room before anything had been flushed", name)
		}
		committer.Drain()
	}
}

func TestBatchesFitTheDevice(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		before, bytes int64
		took          time.Duration
		want          int64
	}{
		"fast":            {16 * mib, 16 * mib, time.Millisecond, 64 * mib},
		"fast for long":   {256 * mib, 256 * mib, time.Millisecond, 256 * mib},
		"small and quick": {64 * mib, 4096, 10 * time.Millisecond, 64 * mib},
		"slower":          {256 * mib, 256 * mib, 2 * time.Second, 64 * mib},
		"very slow":       {64 * mib, 64 * mib, time.Minute, 16 * mib},
	} {
		p := pace{bytes: c.before}
		if p.learn(c.bytes, c.took); p.bytes != c.want {
			t.Errorf("%s: %d MiB, want %d", name, p.bytes/mib, c.want/mib)
		}
	}
}

func TestAFlushThatFindsItsWorkDoneProvesNoSpeed(t *testing.T) {
	p := pace{bytes: leastBatchBytes}
	p.learn(leastBatchBytes, 2*time.Second)
	if p.learn(leastBatchBytes, time.Millisecond); p.bytes != leastBatchBytes {
		t.Errorf("a batch grew to %d bytes after one quick flush", p.bytes)
	}
	if p.learn(leastBatchBytes, time.Millisecond); p.bytes == leastBatchBytes {
		t.Error("a batch did not grow after two")
	}
}
