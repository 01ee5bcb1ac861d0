package snapshot

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/index"
	"ringsync/internal/core/dest/disk"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
)

// This file settles a tree that a job has not made whole. What the source could not give keeps
// its last good copy, nothing half written stays, and the index lists all that does.

var errCopyDamaged = errors.New("that copy is damaged")

type settler struct {
	*run
	ctx  context.Context
	disk disk.Disk
	// current is the index as the job has left it.
	current *index.Reader
	// oldest is the date of the oldest copy that has been kept for the path at hand, or 0.
	oldest int64
}

// settle reports its own failures. Its error says that the tree cannot be finished.
func (r *run) settle(ctx context.Context) error {
	s := settler{run: r, ctx: ctx, disk: disk.Real(&plan.Policy{User: fsx.CurrentUser()})}
	scratch, err := r.store.createNameless()
	if err != nil {
		return err
	}
	defer fsx.Close(scratch)
	if _, err = r.indexer.draft.Write(fsx.File(scratch), r.tree.id()); err == nil {
		s.current, err = index.Open(fsx.File(scratch), r.tree.id())
	}
	if err != nil {
		return r.store.failure("write in", controlName, err)
	}
	err = inDirectory(fsx.At(r.store.dir, r.tree.Name()), func(root *openDir) error {
		if err := s.sweep(root, "."); err != nil {
			return err
		}
		slices.SortFunc(r.indexer.unread, index.Compare)
		for _, path := range slices.Compact(r.indexer.unread) {
			s.keepLastCopy(root, path)
		}
		return nil
	})
	return cmp.Or(ctx.Err(), r.store.failure("finish", r.tree.Name(), cmp.Or(err, fsx.Syncfs(r.store.dir))))
}

// sweep deals with the entries that the index lacks: partial files, and what an interrupted run had copied.
func (s *settler) sweep(dir *openDir, dirPath string) error {
	var entries []fsx.Dirent
	err := fsx.ReadDir(s.ctx, dir.fd, make([]byte, 32<<10), func(entry fsx.Dirent) {
		if listed, _ := s.current.Find(fsx.Join(dirPath, entry.Name)); listed == nil || listed.Type == meta.Directory {
			entries = append(entries, entry)
		}
	})
	for _, entry := range entries {
		err = cmp.Or(err, s.sweepEntry(dir, entry.Name, fsx.Join(dirPath, entry.Name)))
	}
	return err
}

func (s *settler) sweepEntry(dir *openDir, name, path string) error {
	at := fsx.At(dir.fd, name)
	st, err := at.Describe()
	listed, findErr := s.current.Find(path)
	if err = cmp.Or(err, findErr); err != nil {
		return err
	}
	switch {
	case listed != nil:
	case fsx.IsTempName(name) || fsx.IsUnfinishedName(name) || st.IsFile() && !s.isSound:
		if dir.change(); st.IsDir() {
			return s.disk.RemoveTree(s.ctx, at)
		}
		return at.Unlink(false)
	default:
		e, err := s.describe(s.indexer.earlier[s.tree.Name()], at, &st, path)
		if err != nil {
			dir.change()
			return at.Unlink(false) // an earlier snapshot may have a good one
		}
		e.Stale, e.Added = cmp.Or(e.Stale, cmp.Or(s.continues, s.tree).Time.Unix()), st.IsFile() && st.Links == 1
		s.indexer.Add(e)
	}
	if !st.IsDir() {
		return nil
	}
	return inDirectory(at, func(below *openDir) error { return s.sweep(below, path) })
}

// describe returns the entry for an earlier copy, or an error if that is no good. from may be nil.
func (s *settler) describe(from *earlierTree, at fsx.Ref, st *meta.Stat, path string) (e index.Entry, err error) {
	var listed *index.Entry
	if from != nil {
		listed = from.Find(path)
		if found, isKnown := from.findings[findingKey{from.id(), path}]; isKnown && listed == nil {
			listed = &found
		}
	}
	e = index.Entry{Path: path, Type: st.Type()}
	if listed != nil && listed.Type == e.Type {
		e = *listed
		e.Path, e.Added = path, false
	} else {
		listed = nil
	}
	switch {
	case e.Type == meta.Symlink:
		var target string
		target, err = at.Readlink()
		e.Sum = index.SumOfLink(target)
	case e.Type != meta.File:
	case listed == nil:
		e.Size, e.Mtime, e.Unproven = st.Size, st.Mtime, true
		e.Sum, err = hashCopy(s.ctx, at)
	case st.Size != e.Size || from.IsDamaged(listed):
		err = errCopyDamaged
	case st.Mtime != e.Mtime: // it was edited, or the filesystem has rounded the time
		if sum, _ := hashCopy(s.ctx, at); sum != e.Sum {
			err = errCopyDamaged
		}
	}
	return e, err
}

// keepLastCopy links to what the newest base that has a path has there.
func (s *settler) keepLastCopy(root *openDir, path string) {
	s.oldest = 0
	var err error
	for _, base := range slices.Backward(s.catalog.bases()) {
		err = s.carry(s.indexer.earlier[base.Name()], fsx.At(s.store.dir, base.Name()), root, ".", path)
		if err == nil || s.oldest != 0 {
			break
		}
	}
	spelled := fsx.Under(s.path, fsx.Under(s.record.id()+"."+string(Failed), path))
	if s.oldest != 0 {
		s.warn(text.Quote(spelled) + " is stale: it is the last good copy, of " + idAt(s.oldest))
	}
	if err != nil && err != unix.ENOENT && err != unix.ENOTDIR && err != unix.ELOOP && s.ctx.Err() == nil {
		s.fail(problem.Entry("keep the last good copy at", spelled, err))
	}
}

// carry fills in what a directory lacks of an earlier one, on the way to top and below it.
func (s *settler) carry(from *earlierTree, earlier fsx.Ref, dir *openDir, dirPath, top string) (err error) {
	old, err := openSubdir(earlier.FD, earlier.Name)
	if err != nil {
		return err
	}
	defer fsx.Close(old)
	if !index.IsAtOrBelow(dirPath, top) {
		name, _, _ := strings.Cut(strings.TrimPrefix(top, fsx.Join(dirPath, "")), "/")
		return s.carryEntry(from, fsx.At(old, name), dir, fsx.Join(dirPath, name), top)
	}
	for name, listErr := range fsx.Names(old, ".", false) {
		if listErr = cmp.Or(listErr, s.ctx.Err()); listErr != nil {
			return listErr
		}
		err = cmp.Or(err, s.carryEntry(from, fsx.At(old, name), dir, fsx.Join(dirPath, name), top))
	}
	return err
}

func (s *settler) carryEntry(from *earlierTree, earlier fsx.Ref, dir *openDir, path, top string) error {
	st, err := earlier.Describe()
	isWay := !index.IsAtOrBelow(path, top)
	switch {
	case err != nil:
		return err
	case isWay && !st.IsDir():
		return unix.ENOTDIR
	case !s.env.Select.Selects(path, st.IsDir()), from.Find(path) == nil && fsx.IsUnfinishedName(earlier.Name):
		return nil
	}
	at := fsx.At(dir.fd, earlier.Name)
	fill := func(below *openDir) error { return s.carry(from, earlier, below, path, top) }
	switch have, err := at.Describe(); {
	case err == nil && have.IsDir() && st.IsDir():
		return inDirectory(at, fill)
	case err != unix.ENOENT:
		return err
	}
	e, err := s.describe(from, earlier, &st, path)
	if err != nil {
		return err
	}
	if dir.change(); st.IsDir() {
		err = at.Mkdir(0o700)
	} else {
		err = earlier.LinkTo(at)
	}
	if err != nil {
		return err
	}
	e.Stale = cmp.Or(e.Stale, from.Time.Unix())
	s.oldest = min(cmp.Or(s.oldest, e.Stale), e.Stale)
	if s.indexer.Add(e); !st.IsDir() {
		return nil
	}
	return cmp.Or(inDirectory(at, fill), s.copyMetadata(earlier, at))
}

func (s *settler) copyMetadata(from, to fsx.Ref) error {
	want, err := from.Meta()
	have, haveErr := to.Meta()
	if err = cmp.Or(err, haveErr); err == nil {
		_, err = s.disk.SetMetadata(to, want, have, true)
	}
	return err
}

// openDir is a finished directory of the new tree.
type openDir struct {
	at      fsx.Ref
	fd      int
	was     meta.Stat
	changed bool
}

// change comes before any change to its entries.
func (d *openDir) change() {
	if !d.changed && d.was.Mode&0o700 != 0o700 {
		_ = d.at.Chmod(d.was.Mode&meta.Permissions | 0o700) // if it was needed, the change fails
	}
	d.changed = true
}

// inDirectory leaves the directory with the mode and times that it had.
func inDirectory(at fsx.Ref, use func(*openDir) error) (err error) {
	d := openDir{at: at}
	if d.was, err = at.Describe(); err != nil {
		return err
	}
	if d.was.Mode&0o500 != 0o500 {
		d.change()
	}
	if d.fd, err = openSubdir(at.FD, at.Name); err == nil {
		err = use(&d)
		fsx.Close(d.fd)
	}
	if !d.changed {
		return err
	}
	if d.was.Mode&0o700 != 0o700 {
		err = cmp.Or(err, at.Chmod(d.was.Mode&meta.Permissions))
	}
	return cmp.Or(err, at.SetTimes(fsx.Timespec(d.was.Atime), fsx.Timespec(d.was.Mtime)))
}
