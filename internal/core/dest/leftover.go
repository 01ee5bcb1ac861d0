package dest

import (
	"context"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// leftover is what became of an entry that has a temporary name.
type leftover int

const (
	removed   leftover = iota
	inUse              // or it could not be removed
	lookalike          // no run owns it, but it is not as a run would leave it, or this run needs it
)

// clearLeftover removes a temporary entry of the open directory if its run has ended.
func (d *Dir) clearLeftover(name string) leftover {
	parsed, _ := fsx.ParseTempName(name)
	at := fsx.At(d.fd, name)
	st, err := at.Stat()
	switch {
	case err == unix.ENOENT:
		return removed
	case err != nil || !d.tree.stager.IsAbandoned(at, &st):
		return inUse
	case d.tree.protectsAtOrBelow(d, name):
		return lookalike
	case fsx.IsDir(&st) && (!parsed.Staged || wasGivenTimes(&st)) && !isScratchDirectory(at):
		return lookalike
	}
	d.touch()
	switch {
	case !fsx.IsDir(&st):
		err = d.tree.disk.Remove(at, false)
	case parsed.Staged:
		err = d.clearStagedLeftover(at)
	default:
		err = d.tree.disk.RemoveTree(context.Background(), at)
	}
	if err != nil {
		return inUse
	}
	return removed
}

// wasGivenTimes tells the finished copy of a directory from one in which only entries have been made.
func wasGivenTimes(st *unix.Stat_t) bool { return st.Mtim != st.Ctim }

func (t *Tree) protectsAtOrBelow(d *Dir, name string) bool {
	return slices.ContainsFunc(t.cfg.Protected, func(s PathSet) bool { return s.HasAtOrBelow(d.PathOf(name)) })
}

// isScratchDirectory reports what tryNames makes: a directory of empty files.
func isScratchDirectory(at fsx.Ref) bool {
	for name, err := range fsx.Names(at.FD, at.Name, false) {
		if err != nil {
			return false
		}
		if st, err := fsx.At(at.FD, at.Name+"/"+name).Stat(); err != nil || !fsx.IsRegular(&st) || st.Size > 0 {
			return false
		}
	}
	return true
}

// clearStagedLeftover removes a directory that a killed run had staged. It takes
// it over first: on a file server, a run on another client could still own it, and
// that run must fail to publish it rather than publish what is left of it.
func (d *Dir) clearStagedLeftover(at fsx.Ref) error {
	own := d.tree.stager.DirectoryName(d.fd)
	if err := d.tree.disk.Rename(at, own, false); err != nil {
		return err
	}
	err := d.tree.disk.RemoveTree(d.tree.log.Context(), own)
	if err != nil {
		now := meta.Time{Nsec: unix.UTIME_NOW}
		_ = d.tree.disk.Redate(own, now, now) // the rename has parted its times, as if it were a finished copy
		d.hasLeftover.Store(true)
		d.tree.log.Warn(&problem.Problem{Code: problem.LeftoverStays, Path: d.Spell(own.Name), Err: err})
	}
	return err
}
