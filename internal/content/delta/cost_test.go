package delta_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"ringsync/internal/content/delta"
	"ringsync/internal/test/testenv"
)

func encode(t *testing.T, old, fresh []byte, overwritten int) *builder {
	t.Helper()
	b := newBuilder(old, overwritten, len(fresh))
	testenv.Check(t, b.send(fresh, delta.BlockSize(int64(len(old))), 256*kib, nil))
	return b
}

// rewritten returns a copy with other bytes in one of every so many blocks of 4 KiB.
func rewritten(old []byte, oneIn int) []byte {
	fresh := slices.Clone(old)
	for i := 3; i < len(old)/(4*kib); i += oneIn {
		copy(fresh[i*4*kib:], noise(uint64(i), 4*kib))
	}
	return fresh
}

func TestLittleMoreThanTheChangeIsSent(t *testing.T) {
	const size, firstSums = 8 * mib, 39 * kib
	old := noise(1, size)
	inserted := slices.Concat(old[:1000], noise(2, 100), old[1000:])
	for name, c := range map[string]struct {
		fresh             []byte
		overwritten       int
		literal, moreSums int
	}{
		"nothing changed":            {old, 0, 0, 0},
		"1% of the blocks":           {rewritten(old, 100), 0, 21 * 9 * kib / 2, 4 * kib},
		"1% of the blocks, in place": {rewritten(old, 100), size, 21 * 9 * kib / 2, 4 * kib},
		"one block in sixteen":       {rewritten(old, 16), 0, 128 * 9 * kib / 2, 24 * kib},
		"an insertion":               {inserted, 0, 100 + 512, kib},
		"a deletion, in place":       {slices.Concat(old[:1000], old[1100:]), size, kib, kib},
		"the halves swapped":         {slices.Concat(old[size/2:], old[:size/2]), 0, 4 * kib, kib},
		"an addition at the end":     {slices.Concat(old, noise(2, 5000)), size, 5000, kib},
		"unrelated data":             {noise(2, size), 0, size, size / 50},
	} {
		if b := encode(t, old, c.fresh, c.overwritten); b.literal > c.literal || b.sums > firstSums+c.moreSums {
			t.Errorf("%s: %d literal bytes and %d of sums, want at most %d and %d", name, b.literal, b.sums, c.literal, firstSums+c.moreSums)
		}
	}
}

// rsyncSends is what rsync's method costs: each of its blocks is found wherever it lies whole in a piece that was kept.
func rsyncSends(oldSize, freshSize int, kept [][2]int) int {
	const bytesPerBlock = 10
	block := max(700, int(math.Sqrt(float64(oldSize)))&^7)
	for _, piece := range kept {
		freshSize -= max(piece[1]/block-(piece[0]+block-1)/block, 0) * block
	}
	return freshSize + oldSize/block*bytesPerBlock
}

func TestNotMuchMoreIsSentThanByRsync(t *testing.T) {
	for _, size := range []int{50 * kib, 900 * kib, 6 * mib} {
		padded := make([]byte, size) // in which most blocks start alike
		for at := 0; at+16 < size; at += 500 {
			binary.LittleEndian.PutUint64(padded[at:], uint64(at)*0x2545f4914f6cdd1d)
		}
		for content, old := range map[string][]byte{"noise": noise(1, size), "padded": padded} {
			for _, record := range []int{2 * kib, 5000, 32 * kib} {
				for _, shuffled := range []bool{false, true} {
					var kept [][2]int
					for at := 0; at+record <= size; at += record {
						kept = append(kept, [2]int{at + 8, at + record})
					}
					if shuffled {
						rand.New(rand.NewPCG(1, 2)).Shuffle(len(kept), func(i, j int) { kept[i], kept[j] = kept[j], kept[i] })
					}
					fresh := noise(2, size/16)
					for _, piece := range kept {
						fresh = append(append(fresh, "a changed start"...), old[piece[0]:piece[1]]...)
					}
					b := encode(t, old, fresh, 0)
					if sent, limit := b.literal+b.sums, rsyncSends(size, len(fresh), kept)*5/4; sent > limit {
						t.Errorf("%d bytes of %s in records of %d, shuffled %v: %d are sent, want at most %d", size, content, record, shuffled, sent, limit)
					}
				}
			}
		}
	}
}

func TestIdenticalBlocksCostLinearWork(t *testing.T) {
	for name, block := range map[string][]byte{"zeros": make([]byte, 4*kib), "noise": noise(1, 4*kib), "a short period": bytes.Repeat([]byte("ab"), 2*kib)} {
		for _, count := range []int{1024, 4096} {
			old := bytes.Repeat(block, count)
			for edit, fresh := range map[string][]byte{"rewritten": rewritten(old, 100), "shifted": slices.Concat([]byte("new"), old)} {
				b := encode(t, old, fresh, 0)
				if b.parts > count/2 || b.sums > count*32 || b.literal > len(old)/50 {
					t.Errorf("%d blocks of %s, %s: %d parts, %d bytes of sums, %d literal bytes", count, name, edit, b.parts, b.sums, b.literal)
				}
			}
		}
	}
}

func TestBlockSizeBoundsTheSums(t *testing.T) {
	for size, want := range map[int64]int{1: 512, mib - 1: 512, mib: kib, 256 * mib: 16 * kib, 128 << 30: 128 * kib, 128<<30 + 1: 128*kib + 512, 1 << 40: mib, 1 << 60: mib} {
		if got := delta.BlockSize(size); got != want {
			t.Errorf("a basis of %d bytes has blocks of %d, want %d", size, got, want)
		}
	}
}
