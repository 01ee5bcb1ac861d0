package job

import (
	"os"
	"path/filepath"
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
	if j.isOfLastRun(fsx.Portable(&st).Mtime) { // so every file may have come and gone since
		return nil
	}
	inSource := sourceNames{job: j, byDir: map[string]map[string]bool{}}
	if manifest.ListsNone(file, root.Real, func(path string) bool {
		copied, err := fsx.At(root.Base, path).Describe()
		return root.Exists() && err == nil && copied.IsFile() || inSource.has(path)
	}) {
		return &problem.Problem{Code: problem.ManifestOfOthers, Path: string(j.req.Write.Manifest), Other: j.spellDest(".")}
	}
	return nil
}

// isOfLastRun reports a file's time that lies within the last run into the destination.
func (j *job) isOfLastRun(mtime meta.Time) bool {
	const lag = plan.Instant(10 * time.Millisecond) // of the clock that dates files
	last := record.Last(j.site.Places.Root.Place.Real, j.site.IsInTrees)
	return !plan.IsBefore(mtime, plan.InstantOf(last.Start)-lag) && mtime.Compare(last.End) <= 0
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
