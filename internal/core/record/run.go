package record

import (
	"math"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// Run is one run's use of the record. The zero Run knows nothing, and stores nothing.
type Run struct {
	file        file // empty if there is none
	own         Record
	flushedUpTo meta.Time // before this run
	closed      uint32    // as in WasMadeFor
}

// Outcome is how a run ended.
type Outcome struct {
	Origin Origin
	// Clean says that nothing failed, and that the run was not stopped.
	Clean bool
	// Flushed says that all that it wrote, and all for which OnDisk was false, is on the disk now.
	Flushed bool
	// LastChange lies after its last change and before its last flush. It is zero if there was nothing to flush.
	LastChange time.Time
}

// Begin reads the record of the destination at a real path, and marks it as under way, which
// is how a kill leaves it. isInTrees reports a real path that the run reads or writes.
func Begin(dest string, scope uint64, isInTrees func(realPath string) bool) *Run {
	r := &Run{file: fileFor(dest, isInTrees), own: Record{Dest: []byte(dest), Scope: scope, Start: timeOf(time.Now())}}
	r.identifyRoot()
	r.file.update(func(last *Record) *Record {
		r.flushedUpTo, r.own.Refusal = last.flushedUpToFor(&r.own), last.Refusal
		if r.own.MadeFor = last.madeFor(&r.own); r.own.MadeFor != 0 {
			r.closed = last.Rights &^ r.own.Rights
			r.own.Rights |= r.closed
		}
		return &r.own
	})
	return r
}

// Trusting returns a Run that takes every entry to be on the disk, and stores nothing.
func Trusting() *Run { return &Run{flushedUpTo: meta.Time{Sec: math.MaxInt64}} }

// flushedUpToFor returns zero unless the record speaks of the entries that the next run will look at.
func (r *Record) flushedUpToFor(next *Record) meta.Time {
	isSame := r.Scope == next.Scope && r.Root == next.Root && r.RootBorn == next.RootBorn
	clockWentBack := next.Start.Compare(r.End) < 0
	if !r.Clean || !isSame || clockWentBack {
		return meta.Time{}
	}
	return r.FlushedUpTo
}

// OnDisk reports whether an entry that the run has found with this ctime is known to be on the disk. Any goroutine may ask.
func (r *Run) OnDisk(ctime meta.Time) bool {
	return r.flushedUpTo != meta.Time{} && ctime.Compare(r.flushedUpTo) <= 0
}

// End stores the outcome.
func (r *Run) End(outcome Outcome) {
	if r.file == "" {
		return
	}
	r.own.End, r.own.Clean, r.own.Origin = timeOf(time.Now()), outcome.Clean, outcome.Origin
	if outcome.Flushed {
		r.own.FlushedUpTo = r.flushedUpTo
		if !outcome.LastChange.IsZero() {
			r.own.FlushedUpTo = timeOf(outcome.LastChange)
			awaitTickAfter(outcome.LastChange)
		}
	}
	r.identifyRoot() // the run may have made it
	r.file.update(func(stored *Record) *Record {
		r.own.Refusal = stored.Refusal
		if stored.Start != r.own.Start { // another run has been writing there meanwhile
			r.own.FlushedUpTo = meta.Time{}
		}
		return &r.own
	})
}

func (r *Run) identifyRoot() {
	root := operand.Identify(fsx.Path(string(r.own.Dest)))
	r.own.Root, r.own.RootBorn, r.own.Rights = root.ID, root.Born, rightsAt(string(r.own.Dest))|r.closed
}

// awaitTickAfter waits for the clock that dates files, which lags by some milliseconds.
// Otherwise what the next program writes could be dated before the flush.
func awaitTickAfter(moment time.Time) {
	const step, longest = 250 * time.Microsecond, 50 * time.Millisecond // the clock may be set back
	for time.Since(moment) < longest {
		var now unix.Timespec
		if unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) != nil || now.Nano() > moment.UnixNano() {
			return
		}
		_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(step))), nil) // Go's timers round up to a millisecond
	}
}

func timeOf(t time.Time) meta.Time { return meta.Time{Sec: t.Unix(), Nsec: int64(t.Nanosecond())} }
