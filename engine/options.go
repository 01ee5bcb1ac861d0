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
	// The kernel engine has no buffer to keep small, only an interrupt to answer.
	defaultKernelChunk = 8 << 20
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
	// With and Without switch features of the ring on and off.
	With, Without RingFeatures
	// NoReflink makes every copy physically separate from its source.
	NoReflink bool
	// Readahead asks the kernel to start reading Depth jobs before their turn.
	Readahead bool
	// Pace, if set, is told the size of each chunk before it starts, and may sleep.
	Pace func(bytes int)
	// Trace, if set, is told of all that happens in a ring.
	Trace func(Event)
	// TraceRW has Trace told of each pread and pwrite too.
	TraceRW bool

	kernelChunk int
}

// RingFeatures is a set of io_uring's optional features.
type RingFeatures uint

// The features. One that a kernel lacks is left out, but for the two kinds of
// polling, which make the engine unavailable.
const (
	// RegisteredBuffers pins the buffers once, not for every request. It is on by default.
	RegisteredBuffers RingFeatures = 1 << iota
	// FixedFiles looks a job's descriptors up once, not for every request.
	FixedFiles
	// TaskRun lets completions wait until they are asked for. It is on by default.
	TaskRun
	// WorkerCap limits the kernel threads that run buffered writes. It is on by default.
	WorkerCap
	// SQPoll has a kernel thread take requests without a system call. It displaces TaskRun.
	SQPoll
	// IOPoll polls the device for completions. Chunks shrink to what the devices
	// take in one request. A job without Align, or on a device that cannot be
	// polled, fails with an error that wraps ErrUnavailable.
	IOPoll

	defaultFeatures = RegisteredBuffers | TaskRun | WorkerCap
)

func (o Options) uses(feature RingFeatures) bool {
	return (defaultFeatures|o.With)&^o.Without&feature != 0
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
	o.kernelChunk = cmp.Or(o.kernelChunk, o.Chunk, defaultKernelChunk)
	o.Chunk = cmp.Or(o.Chunk, defaultChunk)
	o.Peers = max(o.Peers, 1)
	if o.Pace == nil {
		o.Pace = func(int) {}
	}
	return o
}
