package snapshot

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/digest"
	"ringsync/internal/content/index"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// crew shares out the entries of one snapshot, in batches of neighbours.
type crew struct {
	batches chan []index.Entry
	workers sync.WaitGroup
	hire    func()
	room    int // for more workers

	batch []index.Entry
	bytes int64
}

// worker is one goroutine of a crew.
type worker struct {
	*check
	in     Snapshot
	cursor cursor
	reader digest.Reader
}

func (c *check) startCrew(in Snapshot, do func(*worker, *index.Entry)) *crew {
	const descriptorsPerJob = 3
	cr := &crew{batches: make(chan []index.Entry), room: fsx.FitJobs(c.req.Copy.Jobs, descriptorsPerJob)}
	cr.hire = func() {
		w := &worker{check: c, reader: newReader(), in: in, cursor: cursor{root: c.store.dir}}
		defer w.cursor.close()
		defer w.reader.Close()
		w.reader.OnRead = func(bytes int) { c.log.Meter().Add(0, int64(bytes)) }
		w.reader.OnSkip = func(bytes int64) { c.log.Meter().Pass(0, bytes) }
		for batch := range cr.batches {
			for i := 0; i < len(batch) && c.ctx.Err() == nil; i++ {
				do(w, &batch[i])
			}
		}
	}
	return cr
}

func (cr *crew) add(e index.Entry) {
	const mostEntries, mostBytes = 64, 4 << 20
	if cr.batch, cr.bytes = append(cr.batch, e), cr.bytes+e.Size; len(cr.batch) == mostEntries || cr.bytes >= mostBytes {
		cr.handOut()
	}
}

func (cr *crew) handOut() {
	if cr.room > 0 {
		cr.room--
		cr.workers.Go(cr.hire)
	}
	cr.batches <- cr.batch
	cr.batch, cr.bytes = nil, 0
}

func (cr *crew) wait() {
	cr.handOut()
	close(cr.batches)
	cr.workers.Wait()
}

// isRot reports how devices and filesystems say that stored bytes are bad.
func isRot(err error) bool { return problem.IsErrno(err, unix.EIO, unix.EBADMSG, unix.EUCLEAN) }

// compare notes what is wrong with an entry, and reports whether something has its name.
func (w *worker) compare(want *index.Entry) (isPresent bool) {
	path := w.in.pathOf(want.Path)
	ref, st, err := w.cursor.look(path)
	isPresent = err == nil
	var sum index.Sum
	if isPresent && st.Type() == want.Type {
		taken := w.log.Meter().Take(st.Size, func() string { return want.Path })
		sum, err = w.hash(ref, &st, want.Unproven)
		taken.Drop()
	}
	switch {
	case isAbsent(err):
		w.note(&fault{kind: Missing, in: w.in, want: *want})
	case err != nil && !isRot(err):
		w.fail(w.in, "read", path, err)
	case err != nil || st.Type() != want.Type || sum != want.Sum:
		f := &fault{kind: Damaged, in: w.in, want: *want, cause: err}
		if st.IsFile() && want.Type == meta.File {
			f.inode = st.ID
		}
		w.note(f)
	}
	return isPresent
}

// hash returns zeros for what is neither a file nor a symlink.
func (w *worker) hash(ref fsx.Ref, st *meta.Stat, isUnproven bool) (index.Sum, error) {
	if st.Type() == meta.Symlink {
		target, err := ref.Readlink()
		return index.SumOfLink(target), os.NewSyscallError("readlink", err)
	}
	read := func() (index.Sum, error) {
		sum, size, err := w.reader.Named(w.ctx, ref, true)
		w.log.Meter().Add(1, 0)
		w.files.Add(1)
		w.data.Add(min(w.reader.Data, size))
		if w.bytes.Add(size); isUnproven {
			w.unproven.Add(1)
		}
		return shorten(sum), err
	}
	switch {
	case !st.IsFile():
		return index.Sum{}, nil
	case st.Links == 1:
		return read()
	}
	return w.hashes.once(st.ID, func() (index.Sum, error) {
		if err := w.unreadable(st.ID); err != nil { // trying again would only wear a failing disk
			return index.Sum{}, err
		}
		return read()
	})
}
