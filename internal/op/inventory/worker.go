package inventory

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"ringsync/internal/content/digest"
	"ringsync/internal/content/manifest"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

// worker is one goroutine's walk.Visitor.
type worker struct {
	*run
	ctx    context.Context
	reader digest.Reader
	shown  int64 // bytes of the present file that the meter has been told of
}

func newWorker(ctx context.Context, r *run) *worker {
	w := &worker{run: r, ctx: ctx}
	if meter := r.env.Sink.Meter; meter != nil {
		w.reader.OnRead = func(bytes int) {
			w.shown += int64(bytes)
			meter.Add(0, int64(bytes))
		}
	}
	return w
}

// Enter returns who may list the directory.
func (*worker) Enter(dir *walk.Dir, above meta.Audience) (meta.Audience, bool) {
	dir.Lazy = true
	found, _ := fsx.At(dir.FD, ".").Meta() // what cannot be looked at counts as private
	return above.Reading(found), true
}

func (*worker) Visited(meta.Audience) {}
func (*worker) Leave(meta.Audience)   {}
func (*worker) Idle()                 {}

func (w *worker) Fail(err *fs.PathError, _ int) {
	if !errors.Is(err, fs.ErrNotExist) {
		w.fail(err.Op, err.Path, err.Err)
	}
}

func (w *worker) Visit(entry *walk.Entry, who meta.Audience) {
	if !fsx.IsRegular(&entry.Stat) || fsx.IsUnfinishedName(entry.Name) {
		return
	}
	path := fsx.Join(entry.Dir.Path, entry.Name)
	file := fsx.Ref{FD: entry.FD, Name: entry.Name, Follow: w.env.Select.FollowLinks}
	const tries = 3
	err := w.list(file, path, who)
	for try := 1; try < tries && errors.Is(err, problem.NeverStill); try++ {
		err = w.list(file, path, who)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && w.ctx.Err() == nil {
		w.fail("hash", path, err)
	}
}

// list gives the file its line, if the hash is that of its content at one moment.
func (w *worker) list(file fsx.Ref, path string, who meta.Audience) error {
	fd, opened, err := fsx.OpenContent(file.FD, file.Name, file.Follow)
	if err != nil {
		return os.NewSyscallError("open", err)
	}
	defer fsx.Close(fd)
	before := fsx.Portable(&opened)
	if before.ID == w.self {
		return nil
	}
	defer w.env.Sink.Meter.Take(before.Size, func() string { return path }).Drop()
	sum, size, err := w.hash(fd, &before, w.req.Hash)
	if err != nil {
		return err
	}
	rotted, err := w.hasRotted(fd, &before, path, sum)
	if err != nil {
		return err
	}
	switch after, err := fsx.FD(fd).Describe(); {
	case err != nil:
		return os.NewSyscallError("stat", err)
	case !before.Steady(&after):
		return problem.NeverStill
	case rotted:
		return problem.Rotted
	}
	w.lines.ShowOnlyTo(who.Reading(before.Meta(nil)))
	w.lines.Add(manifest.Entry{Path: path, Sum: sum, Hashes: w.req.Hash.Only()})
	w.log.Count(func(s *event.Summary) { s.Files, s.Bytes, s.Data = s.Files+1, s.Bytes+size, s.Data+w.reader.Data })
	w.env.Sink.Meter.Add(1, size-w.shown)
	w.shown = 0
	return nil
}

func (w *worker) hash(fd int, st *meta.Stat, algorithm digest.Algorithm) (digest.Sum, int64, error) {
	w.reader.Hash = algorithm
	return w.reader.Sized(w.ctx, fd, st, w.req.Copy.Direct)
}

// hasRotted reports a file that differs from its earlier line, though by its time it has not changed since.
func (w *worker) hasRotted(fd int, st *meta.Stat, path string, sum digest.Sum) (bool, error) {
	record := w.earlier.Find(path)
	if record == nil {
		return false, nil
	}
	record.Outdated.Store(true)
	if record.Sum == sum {
		w.hasOwnHash.Store(true)
		return false, nil
	}
	isOlder := w.earlier.IsNewerThan(st)
	if !isOlder && (w.hasOwnHash.Load() || w.req.HashIsChosen) {
		return false, nil
	}
	for other := range (record.Hashes &^ w.req.Hash.Only()).All {
		if sum, _, err := w.hash(fd, st, other); err != nil {
			return false, err
		} else if sum == record.Sum {
			w.otherHash.Store(&other)
			return false, nil
		}
	}
	return isOlder, nil
}
