package delta_test

import (
	"bytes"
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
	const size = 8 * mib
	old := noise(1, size)
	inserted := slices.Concat(old[:1000], noise(2, 100), old[1000:])
	for name, c := range map[string]struct {
		fresh             []byte
		overwritten       int
		literal, sumBytes int
	}{
		"nothing changed":            {old, 0, 0, 2 * kib},
		"1% of the blocks":           {rewritten(old, 100), 0, 21 * 9 * kib / 2, 16 * kib},
		"1% of the blocks, in place": {rewritten(old, 100), size, 21 * 9 * kib / 2, 16 * kib},
		"a block in every large one": {rewritten(old, 16), 0, 128 * 9 * kib / 2, 80 * kib},
		"an insertion":               {inserted, 0, 100 + 2*kib, 4 * kib},
		"a deletion, in place":       {slices.Concat(old[:1000], old[1100:]), size, 4 * kib, 4 * kib},
		"the halves swapped":         {slices.Concat(old[size/2:], old[:size/2]), 0, 0, 2 * kib},
		"an addition at the end":     {slices.Concat(old, noise(2, 5000)), size, 5000, 4 * kib},
		"unrelated data":             {noise(2, size), 0, size, size / 100},
	} {
		if b := encode(t, old, c.fresh, c.overwritten); b.literal > c.literal || b.sums > c.sumBytes {
			t.Errorf("%s: %d literal bytes and %d of sums, want at most %d and %d", name, b.literal, b.sums, c.literal, c.sumBytes)
		}
	}
}

func TestIdenticalBlocksCostLinearWork(t *testing.T) {
	for name, block := range map[string][]byte{"zeros": make([]byte, 4*kib), "noise": noise(1, 4*kib), "a short period": bytes.Repeat([]byte("ab"), 2*kib)} {
		for _, count := range []int{1024, 4096} {
			old := bytes.Repeat(block, count)
			for edit, fresh := range map[string][]byte{"rewritten": rewritten(old, 100), "shifted": slices.Concat([]byte("new"), old)} {
				b := encode(t, old, fresh, 0)
				if b.parts > count/2 || b.sums > count*8 || b.literal > len(old)/50 {
					t.Errorf("%d blocks of %s, %s: %d parts, %d bytes of sums, %d literal bytes", count, name, edit, b.parts, b.sums, b.literal)
				}
			}
		}
	}
}

func TestBlockSizeBoundsTheSums(t *testing.T) {
	for size, want := range map[int64]int{1: 2 * kib, mib: 2 * kib, mib + 1: 64 * kib, 8 << 30: 64 * kib, 8<<30 + 1: 128 * kib, 1 << 40: mib, 1 << 60: mib} {
		if got := delta.BlockSize(size); got != want {
			t.Errorf("a basis of %d bytes has blocks of %d, want %d", size, got, want)
		}
	}
}
