package ring

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// BufferRing is a third queue, of empty buffers. A receive with BufferSelect
// takes one only when data has come, so idle connections hold no memory.
type BufferRing struct {
	mem     []byte
	entries []bufferRingEntry
	buffers []byte
	size    int
	tail    uint16
}

// NewBufferRing offers count buffers, a power of two, of size bytes each. It needs Linux 5.19.
func (r *Ring) NewBufferRing(count, size int) (*BufferRing, error) {
	head := count * int(unsafe.Sizeof(bufferRingEntry{}))
	mem, err := fsx.MapMemory(head + count*size)
	if err != nil {
		return nil, err
	}
	b := &BufferRing{mem: mem, entries: unsafe.Slice((*bufferRingEntry)(unsafe.Pointer(&mem[0])), count), buffers: mem[head:], size: size}
	setup := bufferRingSetup{addr: uint64(uintptr(unsafe.Pointer(&mem[0]))), entries: uint32(count)}
	if err := r.register(registerBufferRing, unsafe.Pointer(&setup), 1); err != nil {
		_ = b.Close()
		return nil, err
	}
	for id := range count {
		b.offer(id)
	}
	return b, nil
}

// Use passes the data that a CQE announces to use, and offers its buffer again.
func (b *BufferRing) Use(cqe CQE, use func(data []byte)) {
	if cqe.Flags&cqeHasBuffer != 0 {
		id := int(cqe.Flags >> 16)
		use(b.buffers[id*b.size:][:max(cqe.Result, 0)])
		b.offer(id)
	}
}

func (b *BufferRing) offer(id int) {
	entry, first := &b.entries[int(b.tail)%len(b.entries)], &b.entries[0].idAndTail
	entry.addr, entry.length = uint64(uintptr(unsafe.Pointer(&b.buffers[id*b.size]))), uint32(b.size)
	entry.idAndTail = entry.idAndTail&^0xffff | uint32(id)
	b.tail++
	// The atomic store makes the entry visible before the tail that covers it.
	atomic.StoreUint32(first, *first&0xffff|uint32(b.tail)<<16)
}

// Close frees the buffers. The Ring must have been closed first.
func (b *BufferRing) Close() error { return unix.Munmap(b.mem) }
