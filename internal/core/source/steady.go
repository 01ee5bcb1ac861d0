package source

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/content/digest"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// This file makes sure that a copy is the file's content at one moment.
//
// Equal stats before and after the read are not enough for a file that changed
// a moment ago. The kernel dates a write when it starts, so one that is still
// going on shows in neither stat. And it dates by a coarse clock, so a second
// write within one tick leaves the times as they are.

const (
	// clockTick is the longest step of the clock that dates files.
	clockTick = 10 * time.Millisecond
	// longestWrite is how long one write to a small file is assumed to last at most.
	longestWrite = 5 * time.Second
	// longestDirty is how long a written page is assumed to wait for the disk at most. The kernel's default is 35 seconds.
	longestDirty = 2 * time.Minute
	// coarsestTimes covers FAT's two seconds.
	coarsestTimes = 3 * time.Second
)

// age is negative if the file's clock is ahead of ours.
func age(st *meta.Stat) time.Duration { return time.Since(time.Unix(st.Ctime.Sec, st.Ctime.Nsec)) }

// awaitWriters comes between the first stat and the first read. After it, every
// write has either ended or will change the file's times.
func (r *reader) awaitWriters(fd int, st *meta.Stat, always bool) {
	since := age(st)
	if st.Size > 0 && since < longestDirty && !r.local.opts.Transfer.AcceptChanges {
		r.exposeMappedWrites(fd, st)
	}
	if st.Size == 0 || since > longestWrite && !always {
		return
	}
	if since.Abs() < clockTick {
		time.Sleep(clockTick - since)
	}
	// Looking for data takes the lock that a write holds. XFS takes it for each read.
	_, _ = unix.Seek(fd, 0, unix.SEEK_DATA)
}

// exposeMappedWrites has a program that writes through mmap date the file again. The kernel does that only when a clean page gets dirty.
func (r *reader) exposeMappedWrites(fd int, st *meta.Stat) {
	kind := r.kinds.Of(fd, st.ID.Dev)
	if kind.IsMemory() || !kind.IsNative() && kind != unix.OVERLAYFS_SUPER_MAGIC {
		return
	}
	if isOpen, known := fsx.IsOpenForWriting(fd); isOpen || !known && st.Size >= int64(os.Getpagesize()) {
		fsx.WriteBack(fd, kind)
	}
}

// lookAgain returns the file's stat now, as its server has it if it has one.
func (r *reader) lookAgain(fd int, before *meta.Stat) (now meta.Stat, err error) {
	if r.kinds.Of(fd, before.ID.Dev).IsNative() {
		now, err = fsx.FD(fd).Describe()
	} else {
		now, err = fsx.FD(fd).DescribeAfresh()
	}
	return now, os.NewSyscallError("stat", err)
}

// check judges a finished copy, and leaves the request with the source's hash if it wants one.
func (r *reader) check(f *fetch) (sourceErr, targetErr error) {
	req, err := f.req, f.result.Err
	switch {
	case f.borrowed != nil:
		return r.checkBorrowed(f)
	case err == nil && f.patched+f.result.Bytes < totalLength(f.ranges): // an engine may be anyone's
		return nil, io.ErrShortWrite
	case f.direct && errors.Is(err, unix.EINVAL):
		req.learned.buffered = true
		return ErrAgain, nil
	case err != nil && !isSourceError(err):
		return nil, err
	case err == nil && r.local.opts.Transfer.AcceptChanges:
		return r.takeHash(f), nil
	case err == nil:
		err = r.checkContent(f)
	}

	// Last, so that it covers every read; and a change explains any other trouble.
	before := &req.Inode.Stat
	now, statErr := r.lookAgain(f.src, before)
	switch {
	case statErr != nil:
		return statErr, nil
	case now.Size > before.Size && f.result.Err == nil && !req.learned.unsized:
		err = r.catchUp(f, &now)
	case !before.Steady(&now):
		return problem.Changing, nil
	case errors.Is(err, errWrongSize) || errors.Is(err, io.ErrUnexpectedEOF):
		req.learned.unsized = true
		return ErrAgain, nil
	}
	if target, ok := errors.AsType[targetError](err); ok {
		return nil, target.error
	}
	return err, nil
}

// targetError marks the target's failure in a step that uses both files.
type targetError struct{ error }

var errWrongSize = errors.New("data past the stated size")

func isSourceError(err error) bool {
	call, ok := errors.AsType[*os.SyscallError](err)
	return errors.Is(err, io.ErrUnexpectedEOF) || ok && call.Syscall == "read"
}

// checkContent makes the checks that a stat cannot, on filesystems that need them.
func (r *reader) checkContent(f *fetch) error {
	st := &f.req.Inode.Stat
	if f.req.learned.unsized {
		return r.takeHash(f)
	}
	kind := r.kinds.Of(f.src, st.ID.Dev)
	if !kind.IsNative() {
		if err := f.useCache(f.src); err != nil {
			return err
		}
		var past [1]byte
		if n, err := fsx.File(f.src).ReadAt(past[:], st.Size); n > 0 {
			return errWrongSize
		} else if !errors.Is(err, io.EOF) {
			return err
		}
	}
	if err := r.readAgain(f, f.rangesToReadAgain(kind)); err != nil {
		return err
	}
	return r.takeHash(f)
}

// rangesToReadAgain returns the parts of a copy for which the stats prove too little.
func (f *fetch) rangesToReadAgain(kind fsx.Filesystem) []engine.Range {
	const beginning = 64 << 10
	switch st := &f.req.Inode.Stat; {
	case len(f.ranges) == 0:
	case (!kind.IsNative() || st.Ctime.Nsec == 0) && age(st).Abs() < coarsestTimes:
		return f.ranges // the writer's lock is on a server, or times are coarser than a tick
	case kind.IsSMB():
		// Samba goes on reporting an open file's old time when a program on the
		// server rewrites it. A writer that overtook us has changed the beginning too.
		return []engine.Range{{Offset: f.ranges[0].Offset, Length: min(f.ranges[0].Length, beginning)}}
	}
	return nil
}

// takeHash reads a sparse file again: where a map of holes can be wrong,
// a hash that shared the copy's would share its mistakes.
func (r *reader) takeHash(f *fetch) (err error) {
	inode := &f.req.Inode
	switch {
	case f.req.Want&plan.Sum == 0:
		return nil
	case f.stream != nil:
		inode.Sum = f.stream.Sum()
	default:
		if err := f.useCache(f.src); err != nil {
			return err
		}
		if inode.Sum, _, err = r.hasher.File(r.ctx, f.src, false); err != nil {
			return err
		}
	}
	inode.Known |= plan.Sum
	return nil
}

// catchUp completes the copy of a file that has grown, such as a log, to its
// length at the moment of the stat now. What was copied before that moment is
// read again after it. If it is still the same, it was so at that moment too.
func (r *reader) catchUp(f *fetch, now *meta.Stat) error {
	req := f.req
	r.awaitWriters(f.src, now, true)
	if err := errors.Join(f.useCache(f.src), f.useCache(f.dst)); err != nil {
		return err
	}
	f.direct = false
	for _, part := range f.rangesAdded(now.Size) {
		switch _, err := r.copyRange(f, part.Offset, part.Offset+part.Length); {
		case errors.Is(err, io.EOF):
			return problem.Changing
		case isSourceError(err):
			return err
		case err != nil:
			return targetError{err}
		}
		f.ranges = append(f.ranges, part)
	}
	req.Inode.Stat, req.Result.Size, req.Result.Grew = *now, now.Size, true
	if req.Want&plan.Xattrs != 0 {
		if err := readXattrs(&req.Inode, fsx.FD(f.src)); err != nil {
			return err
		}
	}
	if f.stream = nil; req.Want&plan.Sum != 0 {
		f.stream = digest.NewStream(r.local.opts.Hash)
	}
	if err := r.readAllAgain(f, f.stream); err != nil {
		return err
	}
	return r.takeHash(f)
}
