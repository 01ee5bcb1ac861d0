package index

import (
	"bytes"
	"encoding/binary"
	"io"
	"strings"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"

	"ringsync/internal/model/meta"
)

// This is a stored format, in its first version: later releases must read it.
//
//	head       the magic line, then little-endian 64-bit numbers: the six totals, the offset
//	           and length of the contents, and the xxh3-64 hash of the snapshot's ID
//	blocks     each has up to blockEntries entries, compressed in Snappy's block format
//	contents   for each block, its length and its first path
//
// Each of these parts ends in the xxh3-64 hash of its other bytes. Numbers after the head are varints.
// appendEntry has the fields of an entry, most of which are differences from the entry before.
// A file's hash is by digest.Comparison.
const (
	magicStem    = "ringsync index "
	magic        = magicStem + "1\n"
	checksumSize = 8
	headSize     = len(magic) + 9*8 + checksumSize

	blockEntries = 128
	// largestPart bounds what a wrong length can make a reader allocate.
	largestPart = 1 << 30
)

// The bits of an entry's first number, above the four of its type.
const (
	isAdded = 1 << (4 + iota)
	isUnproven
	hasNoXattrs
	isStale
	typeShift = 12
)

type head struct {
	Totals
	Contents extent
	// Owner keeps an index from passing for that of another snapshot, which a repair would then overwrite.
	Owner uint64
}

type extent struct{ Offset, Length int64 }

// block is where one lies, and the path that it starts with.
type block struct {
	extent
	first string
}

func seal(part []byte) []byte { return binary.LittleEndian.AppendUint64(part, xxh3.Hash(part)) }

func unseal(part []byte) ([]byte, error) {
	end := len(part) - checksumSize
	if end < 0 || binary.LittleEndian.Uint64(part[end:]) != xxh3.Hash(part[:end]) {
		return nil, ErrDamaged
	}
	return part[:end], nil
}

func readExtent(file io.ReaderAt, at extent) ([]byte, error) {
	if at.Offset < 0 || at.Length < 0 || at.Length > largestPart {
		return nil, ErrDamaged
	}
	part := make([]byte, at.Length)
	switch n, err := file.ReadAt(part, at.Offset); {
	case n == len(part):
		return part, nil
	case err == io.EOF:
		return nil, ErrDamaged
	default:
		return nil, err
	}
}

func readPart(file io.ReaderAt, at extent) ([]byte, error) {
	part, err := readExtent(file, at)
	if err != nil {
		return nil, err
	}
	return unseal(part)
}

func ownerOf(id string) uint64 { return xxh3.HashString(id) }

func (h *head) encode() []byte {
	part, _ := binary.Append([]byte(magic), binary.LittleEndian, h) // its size is fixed
	return seal(part)
}

func readHead(file io.ReaderAt, id string) (h head, err error) {
	part, err := readExtent(file, extent{0, int64(headSize)})
	if err != nil {
		return h, err
	}
	if version, found := bytes.CutPrefix(part, []byte(magicStem)); found && version[0] > '1' && version[0] <= '9' {
		return h, ErrNewer
	}
	if part, err = unseal(part); err != nil {
		return h, err
	}
	if _, err = binary.Decode(part[len(magic):], binary.LittleEndian, &h); err == nil && h.Owner != ownerOf(id) {
		return head{}, ErrDamaged
	}
	return h, err
}

func encodeContents(blocks []block) (part []byte) {
	for _, b := range blocks {
		part = binary.AppendUvarint(part, uint64(b.Length))
		part = append(binary.AppendUvarint(part, uint64(len(b.first))), b.first...)
	}
	return seal(part)
}

func decodeContents(part []byte) (blocks []block, err error) {
	d := decoder{rest: part}
	for offset := int64(headSize); len(d.rest) > 0; {
		at := extent{offset, int64(d.unsigned())}
		blocks, offset = append(blocks, block{at, string(d.bytes(d.unsigned()))}), offset+at.Length
	}
	return blocks, d.err
}

func bitIf(set bool, bit uint64) uint64 {
	if set {
		return bit
	}
	return 0
}

// appendEntry leaves in before what the next entry of the block is told apart from.
func appendEntry(to []byte, e, before *Entry) []byte {
	to = binary.AppendUvarint(to, uint64(e.Type>>typeShift)|bitIf(e.Added, isAdded)|bitIf(e.Unproven, isUnproven)|
		bitIf(e.NoXattrs, hasNoXattrs)|bitIf(e.Stale != 0, isStale))
	shared := sharedPrefix(e.Path, before.Path)
	to = binary.AppendUvarint(binary.AppendUvarint(to, uint64(shared)), uint64(len(e.Path)-shared))
	to, before.Path = append(to, e.Path[shared:]...), e.Path
	if e.Stale != 0 {
		to = binary.AppendVarint(to, e.Stale)
	}
	if e.Type == meta.File {
		to = binary.AppendVarint(binary.AppendUvarint(to, uint64(e.Size)), int64(e.Ino-before.Ino))
		to = appendTime(appendTime(to, e.Mtime, before.Mtime), e.Ctime, before.Ctime)
		*before = *e
	}
	if hasSum(e.Type) {
		to = append(to, e.Sum[:]...)
	}
	return to
}

func hasSum(kind meta.Type) bool { return kind == meta.File || kind == meta.Symlink }

func appendTime(to []byte, t, before meta.Time) []byte {
	return binary.AppendVarint(binary.AppendVarint(to, t.Sec-before.Sec), t.Nsec-before.Nsec)
}

func readBlock(file io.ReaderAt, at extent) ([]Entry, error) {
	packed, err := readPart(file, at)
	if err != nil {
		return nil, err
	}
	if size, err := s2.DecodedLen(packed); err != nil || size > largestPart {
		return nil, ErrDamaged
	}
	plain, err := s2.Decode(nil, packed)
	if err != nil {
		return nil, ErrDamaged
	}
	d, entries := decoder{rest: plain}, make([]Entry, 0, blockEntries)
	d.paths.Grow(len(plain))
	for before := (Entry{}); len(d.rest) > 0; {
		entries = append(entries, d.entry(&before))
	}
	return entries, d.err
}

// decoder gives zeros after its first error.
type decoder struct {
	rest  []byte
	paths strings.Builder // so that a block's paths share an allocation
	err   error
}

func (d *decoder) fail() { d.rest, d.err = nil, ErrDamaged }

func (d *decoder) unsigned() uint64 {
	value, n := binary.Uvarint(d.rest)
	if n <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[n:]
	return value
}

func (d *decoder) signed() int64 {
	zigzag := d.unsigned()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (d *decoder) bytes(n uint64) (taken []byte) {
	if n > uint64(len(d.rest)) {
		d.fail()
		return nil
	}
	taken, d.rest = d.rest[:n], d.rest[n:]
	return taken
}

func (d *decoder) time(before meta.Time) meta.Time {
	return meta.Time{Sec: before.Sec + d.signed(), Nsec: before.Nsec + d.signed()}
}

func (d *decoder) entry(before *Entry) (e Entry) {
	bits, shared := d.unsigned(), d.unsigned()
	e.Type = meta.TypeOf(uint32(bits) << typeShift)
	e.Added, e.Unproven, e.NoXattrs = bits&isAdded != 0, bits&isUnproven != 0, bits&hasNoXattrs != 0
	if shared > uint64(len(before.Path)) {
		d.fail()
		return e
	}
	start := d.paths.Len()
	d.paths.WriteString(before.Path[:shared])
	d.paths.Write(d.bytes(d.unsigned()))
	e.Path = d.paths.String()[start:]
	before.Path = e.Path
	if bits&isStale != 0 {
		e.Stale = d.signed()
	}
	if e.Type == meta.File {
		e.Size, e.Ino = int64(d.unsigned()), before.Ino+uint64(d.signed())
		e.Mtime, e.Ctime = d.time(before.Mtime), d.time(before.Ctime)
		*before = e
	}
	if hasSum(e.Type) {
		copy(e.Sum[:], d.bytes(uint64(len(e.Sum))))
	}
	return e
}
