package watch

import (
	"slices"
	"sync"

	"ringsync/internal/core/source"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// mounts protects the copies of mounts below the source that have gone. Their
// empty mount points would look like deletions.
type mounts struct {
	source, realSource string
	now, gone          []string // relative to the source

	mu      sync.Mutex
	crossed map[string]bool // directories that were on another device than their parent
	warned  map[string]bool
	news    []string // warnings that have yet to be given
}

// newMounts goes on from what an earlier lookout remembered.
func newMounts(earlier *Memory) *mounts {
	m := &mounts{gone: earlier.Mounts, crossed: map[string]bool{}, warned: map[string]bool{}}
	for _, path := range earlier.Crossed {
		m.crossed[path] = true
	}
	return m
}

// beginRound returns the mount points that have been seen, and are none now.
func (m *mounts) beginRound(sourceDir string) []string {
	m.source = sourceDir
	m.realSource, _ = operand.Real(sourceDir) // the run reports an error
	seen := m.seen()
	m.now = m.read()
	m.gone = slices.DeleteFunc(seen, func(path string) bool { return slices.Contains(m.now, path) })
	return m.gone
}

func (m *mounts) seen() []string { return slices.Concat(m.now, m.gone) }

func (m *mounts) read() (paths []string) {
	for _, point := range fsx.ReadMounts().Below(m.realSource) {
		path, _ := fsx.Within(m.realSource, point)
		paths = append(paths, path)
	}
	return paths
}

func (m *mounts) haveChanged() bool { return !slices.Equal(m.now, m.read()) }

// isAway reports a directory that was a mount in an earlier round, and is now
// the bare mount point or an empty stand-in.
func (m *mounts) isAway(dir *source.Listing) bool {
	if dir.Coverage != source.Whole && dir.Coverage != source.Listed {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if dir.NewDevice && !dir.Entries.IsEmpty() {
		m.crossed[dir.Path] = true
		return false
	}
	away := m.crossed[dir.Path] || slices.Contains(m.gone, dir.Path)
	if away && !m.warned[dir.Path] {
		m.warned[dir.Path] = true
		m.news = append(m.news, text.Quote(fsx.Under(m.source, dir.Path))+" was a mount, and is now unmounted or empty; its copy is left as it is")
	}
	return away
}
