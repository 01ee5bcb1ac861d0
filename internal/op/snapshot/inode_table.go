package snapshot

import (
	"cmp"
	"encoding/binary"
	"io"
	"os"
	"sync"

	"github.com/zeebo/xxh3"

	"ringsync/internal/content/index"
	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

const (
	inodesInMemory = 100_000
	slotSize       = 32 // an inode's ID and its hash; an empty slot is zeros
	bucketSlots    = 16
)

// inodeTable remembers the hash of each inode that has been read, in bounded memory. Any goroutine may use it.
// It only saves work: what it forgets, for want of room, is read again.
//
// Beyond inMemory inodes it uses a nameless file. That holds hash tables, each four times the size of the last, so none is ever rebuilt.
type inodeTable struct {
	inMemory int

	mu      sync.Mutex
	sums    map[meta.ID]index.Sum
	reading map[meta.ID]chan struct{}
	file    fsx.File
	levels  []level
}

type level struct{ offset, buckets, used int64 }

func newInodeTable() *inodeTable {
	return &inodeTable{inMemory: inodesInMemory, sums: map[meta.ID]index.Sum{}, reading: map[meta.ID]chan struct{}{}}
}

func (t *inodeTable) close() {
	if len(t.levels) > 0 && t.file >= 0 {
		fsx.Close(int(t.file))
	}
}

// once returns an inode's hash. It calls read unless that has succeeded before, and waits for a call that is under way.
func (t *inodeTable) once(id meta.ID, read func() (index.Sum, error)) (index.Sum, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for done := t.reading[id]; done != nil; done = t.reading[id] {
		t.mu.Unlock()
		<-done
		t.mu.Lock()
	}
	if sum, found := t.find(id); found {
		return sum, nil
	}
	done := make(chan struct{})
	t.reading[id] = done
	t.mu.Unlock()
	sum, err := read()
	t.mu.Lock()
	if err == nil {
		t.add(id, sum)
	}
	delete(t.reading, id)
	close(done)
	return sum, err
}

func (t *inodeTable) find(id meta.ID) (index.Sum, bool) {
	sum, found := t.sums[id]
	for i := len(t.levels) - 1; i >= 0 && !found; i-- {
		_, sum, found = t.probe(t.levels[i], id)
	}
	return sum, found
}

func keyOf(id meta.ID) (key [16]byte) {
	binary.LittleEndian.PutUint64(key[:], ^id.Dev) // so that it is not zeros
	binary.LittleEndian.PutUint64(key[8:], id.Ino)
	return key
}

// probe returns the offset of an inode's slot, or of the one that it would take. That is negative if the file cannot be read.
func (t *inodeTable) probe(l level, id meta.ID) (offset int64, sum index.Sum, found bool) {
	key := keyOf(id)
	for bucket := int64(xxh3.Hash(key[:]) >> 1); ; bucket++ { // a level is never full
		var slots [bucketSlots * slotSize]byte
		offset = l.offset + bucket%l.buckets*int64(len(slots))
		if _, err := t.file.ReadAt(slots[:], offset); err != nil && err != io.EOF {
			return -1, sum, false
		}
		for at := 0; at < len(slots); at += slotSize {
			if have := [16]byte(slots[at:]); have == key || have == [16]byte{} {
				return offset + int64(at), index.Sum(slots[at+len(key):]), have == key
			}
		}
	}
}

func (t *inodeTable) add(id meta.ID, sum index.Sum) {
	if len(t.sums) < t.inMemory {
		t.sums[id] = sum
		return
	}
	if len(t.levels) == 0 {
		fd, err := fsx.OpenScratch(cmp.Or(os.Getenv("TMPDIR"), "/var/tmp"))
		if err != nil {
			fd = -1
		}
		t.file, t.levels = fsx.File(fd), []level{{buckets: int64(t.inMemory/2 + 1)}}
	}
	if last := t.levels[len(t.levels)-1]; last.used >= last.buckets*bucketSlots*3/4 {
		t.levels = append(t.levels, level{offset: last.offset + last.buckets*bucketSlots*slotSize, buckets: 4 * last.buckets})
	}
	last, key := &t.levels[len(t.levels)-1], keyOf(id)
	if offset, _, _ := t.probe(*last, id); offset >= 0 {
		_, _ = t.file.WriteAt(append(key[:], sum[:]...), offset)
		last.used++
	}
}
