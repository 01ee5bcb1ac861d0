package job

import (
	"errors"
	"io/fs"
	"iter"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest"
	"ringsync/internal/core/disks"
	"ringsync/internal/core/preflight"
	"ringsync/internal/core/record"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// Standing is what only the source's own machine knows of it.
type Standing struct {
	Origin record.Origin
	// Absent is the selected disks that belong inside it.
	Absent []disks.Absent
	// Disks is the selected ones that are mounted inside it.
	Disks record.DiskMarks
	// FilledFrom is the source of the last run into it, if there was one, and FilledAt that run's end by this machine's clock.
	FilledFrom record.Origin
	FilledAt   meta.Time
	// The rest is for several sources. Trees is the directories that hold them.
	Tops  []TopStanding
	Trees []Holder
}

// TopStanding is the part of a Standing that each directory among several sources has for itself.
type TopStanding struct {
	Name               string
	Origin, FilledFrom record.Origin
	FilledAt           meta.Time
}

// Holder is a record.Tree as it crosses a connection, where fields go by their own names.
type Holder struct{ Machine, Path, Inode uint64 }

// StandingOf refuses a source directory on this machine whose disk is absent. isInTrees is nil if the run writes elsewhere.
func StandingOf(dir string, req *request.Request, selection walk.Options, isInTrees func(realPath string) bool) (s Standing, err error) {
	if selection.Tops != nil {
		return standingOfTops(req, selection, isInTrees)
	}
	root, err := operand.Real(dir)
	if err != nil {
		return s, err
	}
	if isInTrees == nil {
		isInTrees = func(realPath string) bool { return len(operand.Inside(fsx.ReadMounts(), root, realPath)) > 0 }
	}
	s.Origin = record.OriginAt(root)
	if req.Policy.Delete.When != plan.NotAtAll {
		last := record.Last(root, isInTrees)
		s.FilledFrom, s.FilledAt = last.Origin, last.End
	}
	if !selection.OneFileSystem {
		s.Disks = disks.MarksInside(root)
	}
	if s.Absent, err = surveyFor(req, isInTrees).Check(root); len(s.Absent)+len(s.Disks) == 0 {
		return s, err
	}
	if req.Watch.Since != nil { // the list only narrows a round, and an absent mount point is an extra of its parent
		selection.List = nil
	}
	fd, _ := fsx.OpenRoot(dir) // without it, the rules in its own files are missed
	defer fsx.Close(fd)
	selects := selection.Selector(fd)
	isLeftOut := func(path string) bool {
		selected, err := selects(path, true)
		return err == nil && !selected
	}
	s.Absent = slices.DeleteFunc(s.Absent, func(disk disks.Absent) bool { return isLeftOut(disk.Path) })
	maps.DeleteFunc(s.Disks, func(path string, _ uint64) bool { return isLeftOut(path) })
	return s, err
}

func standingOfTops(req *request.Request, selection walk.Options, isInTrees func(realPath string) bool) (all Standing, err error) {
	tops, paths := selection.Tops, operand.RealPaths(selection.Tops)
	if isInTrees == nil {
		isInTrees = func(realPath string) bool {
			return slices.ContainsFunc(paths, func(root string) bool { _, inside := fsx.Within(root, realPath); return inside })
		}
	}
	for _, dir := range tops.Dirs {
		realDir, _ := operand.Real(dir) // the run reports an error
		all.Trees = append(all.Trees, Holder(record.TreeAt(realDir)))
	}
	all.Disks = record.DiskMarks{}
	rules := walk.Options{Filter: selection.Filter}
	for i, top := range tops.All() {
		if !top.IsDir || !rules.Selects(top.Name, true) {
			continue
		}
		own, err := StandingOf(paths[i], req, walk.Options{OneFileSystem: selection.OneFileSystem}, isInTrees)
		if err != nil {
			return all, err
		}
		for _, disk := range own.Absent {
			if disk.Path = fsx.Join(top.Name, disk.Path); rules.Selects(disk.Path, true) {
				all.Absent = append(all.Absent, disk)
			}
		}
		for path, mark := range own.Disks {
			if path = fsx.Join(top.Name, path); rules.Selects(path, true) {
				all.Disks[path] = mark
			}
		}
		all.Tops = append(all.Tops, TopStanding{top.Name, own.Origin, own.FilledFrom, own.FilledAt})
	}
	return all, nil
}

// CheckTops refuses several sources if one lies on an absent disk, and records nothing. It is for a
// verify, which would fail on such a source alone for having compared no file.
func CheckTops(req request.Request, selection walk.Options) (err error) {
	if req.Write.DryRun = true; selection.Tops != nil {
		_, err = standingOfTops(&req, selection, nil)
	}
	return err
}

func surveyFor(req *request.Request, isInTrees func(realPath string) bool) disks.Survey {
	return disks.Survey{Gone: req.GoneDisks, IsInTrees: isInTrees, DryRun: req.Write.DryRun}
}

// CheckDisks refuses a run whose source, destination or backups lie on an absent disk.
func CheckDisks(req *request.Request, env *Env, site *preflight.Site) error {
	j := job{req: *req, env: *env, site: site}
	if err := j.surveySource(); err != nil {
		return err
	}
	_, err := j.surveyDest()
	return err
}

func (j *job) surveySource() (err error) {
	if j.env.Far != nil {
		j.standing = j.env.Far.Standing
		return nil
	}
	j.standing, err = StandingOf(j.env.Pair.SrcDir, &j.req, j.env.Select, j.site.IsInTrees)
	return err
}

func (j *job) surveyDest() ([]disks.Absent, error) {
	survey, places := surveyFor(&j.req, j.site.IsInTrees), &j.site.Places
	if backups := places.Backups.Place; backups != nil {
		if _, err := survey.Check(backups.Real); err != nil {
			return nil, err
		}
	}
	return survey.Check(places.Root.Place.Real)
}

// keepOffAbsentDisks refuses the run, or has it leave the mount points inside the trees alone. It returns the failures which that amounts to.
func (j *job) keepOffAbsentDisks() (failures []error, err error) {
	if j.req.Policy.IsRsync() || len(j.req.Sources) == 0 {
		return nil, nil
	}
	if err := j.surveySource(); err != nil {
		return nil, err
	}
	var inDest []disks.Absent
	if j.req.Op != request.Snapshot { // which has checked the directory that holds them all
		if inDest, err = j.surveyDest(); err != nil {
			return nil, err
		}
	}
	j.absent = map[string]bool{}
	leave := func(disk disks.Absent, spelled string, fails bool) {
		j.absent[disk.Path] = true
		j.site.Reserved.Add(disk.Path)
		if fails && !slices.Contains(j.req.Write.Keep, request.Path(disk.Path)) { // of which a watch has told
			failures = append(failures, &problem.Problem{Code: problem.DiskLeftOut, Path: spelled, Other: disk.Point})
		}
	}
	crosses := !j.env.Select.OneFileSystem // otherwise the run would not have copied the disk anyway
	for _, disk := range j.standing.Absent {
		if hasCopy := j.hasCopyOf(disk.Path); crosses && (hasCopy || disk.IsPromised) || hasCopy && disk.IsBare {
			leave(disk, j.source.Spell(0, disk.Path), crosses)
		}
	}
	for _, disk := range inDest {
		if _, err := j.source.Look(disk.Path); errors.Is(err, fs.ErrNotExist) {
			leave(disk, "", false)
		} else if j.env.Select.Selects(disk.Path, true) && hasNames(j.source.Names(disk.Path)) {
			leave(disk, j.spellDest(disk.Path), true)
		}
	}
	return failures, nil
}

// hasCopyOf reports a directory with entries at a path of the destination, or of a reference.
func (j *job) hasCopyOf(path string) bool {
	return slices.ContainsFunc(append([]dest.Spelled{j.site.Places.Root}, j.site.Places.References...), func(tree dest.Spelled) bool {
		return tree.Place != nil && tree.Place.Exists() && hasNames(fsx.Names(tree.Place.Base, path, false))
	})
}

// hasNames is true of a directory that cannot be read, too.
func hasNames(names iter.Seq2[string, error]) bool {
	for _, err := range names {
		return !errors.Is(err, fs.ErrNotExist) && !problem.IsErrno(err, unix.ENOTDIR, unix.ELOOP)
	}
	return false
}
