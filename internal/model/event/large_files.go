package event

import (
	"maps"
	"slices"
)

// leastLarge is the size from which a file may take long enough to be worth naming.
const leastLarge = 2 << 20

// LargeFile is one that is being copied or read.
type LargeFile struct {
	Path string
	Size int64
}

// Taken is a file in hand. The zero value is none.
type Taken struct {
	meter *Meter
	place int64
}

// Take notes work on a file until Drop is called. It asks only a large one for its path.
func (m *Meter) Take(size int64, path func() string) Taken {
	if m == nil || size < leastLarge {
		return Taken{}
	}
	file := LargeFile{path(), size}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.large == nil {
		m.large = map[int64]LargeFile{}
	}
	m.taken++
	m.large[m.taken] = file
	return Taken{m, m.taken}
}

// Drop may be called more than once.
func (t Taken) Drop() {
	if t.meter != nil {
		t.meter.mu.Lock()
		defer t.meter.mu.Unlock()
		delete(t.meter.large, t.place)
	}
}

// largeFiles needs m.mu.
func (m *Meter) largeFiles() (files []LargeFile) {
	for _, place := range slices.Sorted(maps.Keys(m.large)) {
		files = append(files, m.large[place])
	}
	return files
}
