package watch

import (
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"ringsync/internal/model/trail"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/ignore"
	"ringsync/walk"
)

// treeRules follows the rules that the source's own files make, such as .gitignore.
// It is an ignore.Observer during a round, and judges events between rounds.
type treeRules struct {
	base    *ignore.Filter // nil if there are none
	inotify int

	mu        sync.Mutex
	inDir     map[xxh3.Uint128]*ignore.Filter // by the hash of the path
	consulted map[int32][]string              // by watch
}

func newTreeRules(filter walk.Filter, inotify int) *treeRules {
	base, _ := filter.(*ignore.Filter)
	return &treeRules{base: base, inotify: inotify, inDir: map[xxh3.Uint128]*ignore.Filter{}, consulted: map[int32][]string{}}
}

// observe returns the filter for a round.
func (r *treeRules) observe(filter walk.Filter) walk.Filter {
	if r.base == nil {
		return filter
	}
	return r.base.Observed(r)
}

func (r *treeRules) Entered(dir string, rules *ignore.Filter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inDir[xxh3.HashString128(dir)] = rules
}

// Consults watches a directory that may lie outside the source, or be excluded. If it cannot, a rescan sees the change.
func (r *treeRules) Consults(dir int, name string) {
	wd, err := unix.InotifyAddWatch(r.inotify, fsx.PathTo(dir), eventsWanted)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil && !slices.Contains(r.consulted[int32(wd)], name) {
		r.consulted[int32(wd)] = append(r.consulted[int32(wd)], name)
	}
}

// isChangedBy reports an event after which other entries may be selected. inTree says that a walk has listed the directory.
func (r *treeRules) isChangedBy(wd int32, mask uint32, name string, inTree bool) bool {
	switch {
	case r.base == nil:
		return false
	case mask&unix.IN_IGNORED != 0: // the watch has ended, and a round makes it again
		return r.consulted[wd] != nil
	}
	return inTree && r.base.DependsOn(name) || slices.Contains(r.consulted[wd], name)
}

func (r *treeRules) excludes(dir, path string, isDir bool) bool {
	rules := r.inDir[xxh3.HashString128(dir)]
	return rules != nil && rules.Excludes(path, isDir)
}

// forget drops what belongs to a watch that has ended.
func (r *treeRules) forget(wd int32, dirs []*trail.Path) {
	delete(r.consulted, wd)
	for _, dir := range dirs {
		delete(r.inDir, xxh3.HashString128(dir.String()))
	}
}

// reset comes before a round that finds all the rules again.
func (r *treeRules) reset() {
	clear(r.inDir)
	clear(r.consulted)
}
