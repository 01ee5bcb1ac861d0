package engine

import (
	"cmp"
	"fmt"
)

const (
	pageSize = 4096

	defaultDepth = 64
	maxDepth     = 4096
	defaultChunk = 256 << 10
	maxChunk     = 16 << 20
)

// Options tune an engine. A zero field means its default.
type Options struct {
	// Depth is the most read→write pairs in flight, up to 4096. An engine
	// holds at most this many unfinished jobs between calls.
	Depth int
	// Chunk is the most bytes in one read or write: a multiple of 4 KiB, up to 16 MiB.
	Chunk int
	// Peers is how many engines, this one included, share the user's
	// allowance of locked memory.
	Peers int
	// Pace, if set, is told the size of each chunk before it starts, and may sleep.
	Pace func(bytes int)
}

// Validate reports an option that is past its limit.
func (o Options) Validate() error {
	if o.Depth < 0 || o.Depth > maxDepth {
		return fmt.Errorf("depth must be from 1 to %d", maxDepth)
	}
	if o.Chunk < 0 || o.Chunk > maxChunk || o.Chunk%pageSize != 0 {
		return fmt.Errorf("chunk must be a multiple of 4K, from 4K to %dM", maxChunk>>20)
	}
	return nil
}

func (o Options) withDefaults() Options {
	o.Depth = cmp.Or(o.Depth, defaultDepth)
	o.Chunk = cmp.Or(o.Chunk, defaultChunk)
	o.Peers = max(o.Peers, 1)
	if o.Pace == nil {
		o.Pace = func(int) {}
	}
	return o
}
