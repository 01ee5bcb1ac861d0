package watch

import (
	"slices"
	"sync"

	"ringsync/internal/core/source"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// mounts protects the copies of mounts below the source that have gone. Their
// empty mount points would look like deletions.
type mounts struct {
	source      operand.Pair
	realSources map[string]string // by their paths in the walk
	now, gone   []string          // relative to the source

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
func (m *mounts) beginRound(sourceDir string, tops *walk.Tops) []string {
	m.source, m.realSources = operand.Pair{SrcDir: sourceDir, Tops: tops}, map[string]string{}
	if tops == nil {
		m.realSources["."], _ = operand.Real(sourceDir) // the run reports an error
	}
	for i, path := range operand.RealPaths(tops) {
		if top := tops.All()[i]; top.IsDir {
			m.realSources[top.Name] = path
		}
	}
	seen := m.seen()
	m.now = m.read()
	m.gone = slices.DeleteFunc(seen, func(path string) bool { return slices.Contains(m.now, path) })
	return m.gone
}

func (m *mounts) seen() []string { return slices.Concat(m.now, m.gone) }

func (m *mounts) read() (paths []string) {
	mounted := fsx.ReadMounts()
	for name, source := range m.realSources {
		for _, point := range mounted.Below(source) {
			path, _ := fsx.Within(source, point)
			paths = append(paths, fsx.Join(name, path))
		}
	}
	slices.Sort(paths)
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
	if dir.NewDevice && !m.source.Tops.Has(dir.Path) && !dir.Entries.IsEmpty() {
		m.crossed[dir.Path] = true
		return false
	}
	away := m.crossed[dir.Path] || slices.Contains(m.gone, dir.Path)
	if away && !m.warned[dir.Path] {
		m.warned[dir.Path] = true
		m.news = append(m.news, text.Quote(m.source.Src(dir.Path))+" was a mount, and is now unmounted or empty; its copy is left as it is")
	}
	return away
}
