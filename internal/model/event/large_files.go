package event

import "container/list"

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
	place *list.Element
}

// Take notes work on a file until Drop is called. It asks only a large one for its path.
func (m *Meter) Take(size int64, path func() string) Taken {
	if m == nil || size < leastLarge {
		return Taken{}
	}
	file := LargeFile{path(), size}
	m.mu.Lock()
	defer m.mu.Unlock()
	return Taken{m, m.large.PushBack(file)}
}

// Drop may be called more than once.
func (t Taken) Drop() {
	if t.meter != nil {
		t.meter.mu.Lock()
		defer t.meter.mu.Unlock()
		t.meter.large.Remove(t.place)
	}
}

// largeFiles needs m.mu.
func (m *Meter) largeFiles() (files []LargeFile) {
	for place := m.large.Front(); place != nil; place = place.Next() {
		if file, ok := place.Value.(LargeFile); ok {
			files = append(files, file)
		}
	}
	return files
}
