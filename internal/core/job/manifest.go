package job

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"ringsync/internal/content/manifest"
	"ringsync/internal/core/record"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// guardManifest refuses to replace a manifest of some other tree, all of whose lines would be lost.
func (j *job) guardManifest() error {
	places := &j.site.Places
	dir, root := places.ManifestDir.Place, places.Root.Place
	if dir == nil || !dir.Exists() || j.req.Write.KeepsManifest || j.req.Watch.Since != nil {
		return nil
	}
	fd, st, err := fsx.OpenContent(dir.Base, places.ManifestName, false)
	if err != nil { // there is none, or opening the destination reports it
		return nil
	}
	file := os.NewFile(uintptr(fd), places.ManifestName)
	defer file.Close()
	inSource := sourceNames{job: j, byDir: map[string]map[string]bool{}}
	isInTrees := func(path string) bool {
		copied, err := fsx.At(root.Base, path).Describe()
		return root.Exists() && err == nil && copied.IsFile() || inSource.has(path)
	}
	// All the files in a run's own manifest may have come and gone since, as in a spool.
	if !j.isOfARun(fsx.Portable(&st).Mtime) && manifest.ListsNone(file, root.Real, isInTrees) {
		return &problem.Problem{Code: problem.ManifestOfOthers, Path: string(j.req.Write.Manifest), Other: j.spellDest(".")}
	}
	return nil
}

// isOfARun reports a file's time that lies within the last run into the destination, or a recent one from this source.
// The last may have failed, and saved no manifest.
func (j *job) isOfARun(mtime meta.Time) bool {
	const (
		lag    = plan.Instant(10 * time.Millisecond) // of the clock that dates files
		flush  = plan.Instant(time.Minute)           // the history ends a run before its flush, and the manifest comes after
		recent = 32                                  // a long history joins its runs, until they cover any time
	)
	isAfter := func(start plan.Instant) bool { return !plan.IsBefore(mtime, start-lag) }
	if last := record.Last(j.site.Places.Root.Place.Real, j.site.IsInTrees); last.End != (meta.Time{}) && isAfter(plan.InstantOf(last.Start)) {
		return mtime.Compare(last.End) <= 0
	}
	runs := j.openMemory(true).Runs
	return slices.ContainsFunc(runs[max(len(runs)-recent, 0):], func(run plan.Span) bool {
		return isAfter(run[0]) && plan.InstantOf(mtime) <= run[1]+flush
	})
}

// sourceNames finds paths in the source by its listings, since to look each one up could take a round trip.
type sourceNames struct {
	job   *job
	byDir map[string]map[string]bool
}

func (s *sourceNames) has(path string) bool {
	dir := filepath.Dir(path)
	if dir != "." && !s.has(dir) {
		return false
	}
	if s.byDir[dir] == nil {
		s.byDir[dir] = map[string]bool{}
		for name, err := range s.job.source.Names(dir) {
			s.byDir[dir][name] = err == nil
		}
	}
	return s.byDir[dir][filepath.Base(path)]
}
