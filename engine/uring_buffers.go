package engine

import (
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
	"ringsync/internal/sys/ring"
)

const (
	usualPoolSize = 1 << 20   // larger costs more to set up, and falls out of the cache
	maxPoolSize   = 128 << 20 // for all peers together
	hugePageSize  = 2 << 20
	// Below this, a larger pool that is not registered is the faster one.
	minRegisteredSize = 256 << 10
)

// bufferPool lends out runs of pages from one mapping, so that the same
// memory carries many small files or a few large chunks.
type bufferPool struct {
	mem        []byte
	lent       []bool // by page
	cursor     int    // where the next search starts
	registered bool
}

type buffer struct {
	bytes []byte
	page  int
}

// newBufferPool registers as much as the limit on locked memory allows. That
// limit is shared with the user's other processes, so only trying tells.
func newBufferPool(r *ring.Ring, opts Options) (*bufferPool, error) {
	wanted := min(opts.Depth*opts.Chunk, max(usualPoolSize, 4*opts.Chunk), max(maxPoolSize/opts.Peers, opts.Chunk))
	mem, err := fsx.MapMemory(wanted)
	if err != nil {
		return nil, err
	}
	if wanted > hugePageSize { // a device then gets few long pieces of memory, not many short ones
		_ = unix.Madvise(mem, unix.MADV_HUGEPAGE)
	}
	least := min(wanted, max(minRegisteredSize, 2*opts.Chunk))
	for pages := min(wanted, lockableShare(opts.Peers)) / pageSize; opts.uses(RegisteredBuffers) && pages*pageSize >= least; pages /= 2 {
		if r.RegisterBuffer(mem[:pages*pageSize]) == nil {
			return &bufferPool{mem: mem, lent: make([]bool, pages), registered: true}, nil
		}
	}
	return &bufferPool{mem: mem, lent: make([]bool, wanted/pageSize)}, nil
}

// lockableShare is one ring's part of RLIMIT_MEMLOCK, less an eighth for the
// rings themselves. The limit does not bind root.
func lockableShare(peers int) int {
	var limit unix.Rlimit
	if os.Geteuid() == 0 || unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) != nil {
		return maxPoolSize
	}
	return int(min(limit.Cur/8*7/uint64(peers), maxPoolSize))
}

func pagesFor(size int) int { return (size + pageSize - 1) / pageSize }

// take returns the zero buffer if no run of free pages is long enough.
func (b *bufferPool) take(size int) buffer {
	need := pagesFor(size)
	for _, from := range [...]int{b.cursor, 0} {
		run := 0
		for page := from; page < len(b.lent); page++ {
			if run++; b.lent[page] {
				run = 0
			}
			if run == need {
				first := page + 1 - need
				b.cursor = page + 1
				b.mark(first, need, true)
				return buffer{bytes: b.mem[first*pageSize:][:size], page: first}
			}
		}
	}
	return buffer{}
}

func (b *bufferPool) give(buf buffer) { b.mark(buf.page, pagesFor(len(buf.bytes)), false) }

func (b *bufferPool) mark(first, count int, lent bool) {
	for page := first; page < first+count; page++ {
		b.lent[page] = lent
	}
}
