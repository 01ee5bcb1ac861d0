package mirror

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/progress"
)

// isCurrent reports whether the entry at name has the source's content. The
// error is the source's.
func (w *worker) isCurrent(t *task, src, at fsx.Ref, name *target) (bool, error) {
	if w.opts.IgnoreTimes && fsx.IsRegular(&t.stat) {
		return false, nil
	}
	if !fsx.IsRegular(&t.stat) || !fsx.IsRegular(name.old) || name.known {
		return w.sameContent(t, src, at, name)
	}
	if t.stat.Size != name.old.Size {
		return false, nil
	}
	if w.opts.SizeOnly {
		return true, nil
	}
	times := w.compareTimes(name.dir, t.stat.Mtim, name.old.Mtim, name.old)
	switch {
	case w.opts.Checksum, times == timesUnsure, times == timesMatch && (w.opts.Verify || len(t.names) > 1 && !w.opts.KeepJoined && t.joinsInodes(name)):
		same, err := w.sameContent(t, src, at, name)
		name.misleading = !same && err == nil && times == timesMatch && !w.stopped()
		return same, err
	default:
		return times == timesMatch, nil
	}
}

// sameContent compares by reading both sides. A copy that cannot be read differs.
func (w *worker) sameContent(t *task, src, at fsx.Ref, name *target) (bool, error) {
	if name.known {
		return name.matches, nil
	}
	same := false
	switch {
	case fsx.Type(&t.stat) != fsx.Type(name.old):
	case fsx.IsSymlink(&t.stat):
		want, err := src.Readlink()
		if err != nil {
			return false, err
		}
		got, err := at.Readlink()
		same = err == nil && got == want
	case !fsx.IsRegular(&t.stat):
		same = t.stat.Rdev == name.old.Rdev
	case t.stat.Size == name.old.Size || t.stat.Blocks == 0:
		defer w.opts.Meter.Enter(progress.Verifying)()
		if err := w.hashSource(t, src); err != nil {
			return false, err
		}
		got, _, err := w.hasher.Named(w.ctx, at, w.opts.Verify)
		same = err == nil && got == t.sum
	}
	name.known, name.matches = true, same
	return same, nil
}

func (w *worker) hashSource(t *task, src fsx.Ref) error {
	if t.hashed {
		return nil
	}
	fd, _, err := fsx.OpenContent(src.FD, src.Name, src.Follow)
	if err != nil {
		return err
	}
	defer fsx.Close(fd)
	if t.sum, _, err = w.hasher.File(w.ctx, fd, false); err != nil {
		return err
	}
	after, err := fsx.FD(fd).Stat()
	if err == nil && !fsx.Steady(&t.stat, &after) && !w.opts.AcceptChanges {
		return errChanged
	}
	t.hashed = err == nil
	return err
}

func (w *worker) hashForManifest(t *task, src fsx.Ref) error {
	if w.manifest == nil || !fsx.IsRegular(&t.stat) {
		return nil
	}
	return w.hashSource(t, src)
}

type timeVerdict int

const (
	timesDiffer timeVerdict = iota
	timesMatch              // as nearly as the destination can say
	timesUnsure             // the destination cannot hold the source's time at all
)

// Every filesystem holds the dates from FAT's first day to the end of 32-bit time.
const earliestSafeTime, latestSafeTime = 315_619_200, 1<<31 - 1

func isFarDate(t unix.Timespec) bool { return t.Sec < earliestSafeTime || t.Sec > latestSafeTime }

// compareTimes judges the mtime of a copy in d. A dry run guesses the
// destination's precision from evidence, the copy's stat, if there is one.
func (w *worker) compareTimes(d *directory, want, have unix.Timespec, evidence *unix.Stat_t) timeVerdict {
	if want == have {
		return timesMatch
	}
	if w.opts.WholeSeconds {
		if max(want.Sec-have.Sec, have.Sec-want.Sec) <= w.opts.Window {
			return timesMatch
		}
		return timesDiffer
	}
	if isFarDate(want) {
		return timesUnsure
	}
	behind := want.Sec - have.Sec
	mayBeRounded := behind >= 0 && behind <= 1 && have.Nsec%100 == 0
	if !mayBeRounded && d.fs.kind.IsNative() {
		return timesDiffer
	}
	precision := w.traitsOf(d).precision
	if w.opts.DryRun && evidence != nil {
		precision = max(precision, apparentPrecision(evidence))
	}
	switch {
	case precision == 0:
		return timesUnsure
	case mayBeRounded && want.Nano()-want.Nano()%precision == have.Nano():
		return timesMatch
	}
	return timesDiffer
}

// isNewer reports a copy that was changed later than its source.
func (c *Comparing) isNewer(have, want unix.Timespec) bool {
	if c.WholeSeconds {
		return have.Sec-want.Sec > c.Window
	}
	return fsx.CompareTimes(have, want) > 0
}

// apparentPrecision reads the precision off the change time, which the
// filesystem chose itself.
func apparentPrecision(st *unix.Stat_t) int64 {
	for _, precision := range [...]int64{1e9, 1e7, 100} {
		if st.Ctim.Nsec%precision == 0 && st.Mtim.Nsec%precision == 0 {
			return precision
		}
	}
	return 1
}
