package digest

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"testing"

	"lukechampine.com/blake3"

	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/testenv"
)

func sumOf(a Algorithm, content []byte) Sum {
	stream := NewStream(a)
	_, _ = stream.Write(content)
	return stream.Sum()
}

// sumAsDefined follows the comment in zeros.go.
func sumAsDefined(a Algorithm, content []byte) (sum Sum) {
	var rest, runs []byte
	zeros := make([]byte, zeroBlock)
	for at := 0; at < len(content); {
		end := at
		for bytes.HasPrefix(content[end:], zeros) {
			end += zeroBlock
		}
		if end > at {
			runs = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(runs, uint64(at)), uint64(end-at))
		}
		at = min(end+zeroBlock, len(content))
		rest = append(rest, content[end:at]...)
	}
	if runs == nil || a == a.published() {
		return sumOf(a.published(), content)
	}
	first, second := sumOf(a.published(), rest), sumOf(a.published(), runs)
	blake3.DeriveKey(sum[:a.Size()], sparseContext, slices.Concat(first[:a.Size()], second[:a.Size()]))
	return sum
}

func TestSumsDependOnContentAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lengths := []int{1, 100, zeroBlock - 1, zeroBlock, zeroBlock + 1, 3 * zeroBlock, 70 << 10, 200 << 10}
	var reader Reader
	defer reader.Close()
	for round := range 150 {
		reader.Hash = []Algorithm{Comparison, Proof, XXH128}[round%3]
		var content []byte
		stream, file := NewStream(reader.Hash), fsx.File(fileHolding(t, nil))
		for range random.IntN(8) {
			piece := make([]byte, lengths[random.IntN(len(lengths))])
			if kind := random.IntN(3); kind == 0 {
				testenv.Check(t, stream.WriteZeros(t.Context(), int64(len(piece))))
			} else {
				piece[random.IntN(len(piece))] = byte(kind - 1)
				_, _ = stream.Write(piece)
				_, err := file.WriteAt(piece, int64(len(content)))
				testenv.Check(t, err)
			}
			content = append(content, piece...)
		}
		testenv.Check(t, file.Truncate(int64(len(content))))
		want := sumAsDefined(reader.Hash, content)
		if stream.Sum() != want || sumOf(reader.Hash, content) != want {
			t.Fatalf("round %d: a stream has another sum", round)
		}
		shown := 0
		reader.OnRead = func(n int) { shown += n }
		if sum, size, err := reader.File(t.Context(), int(file), round%10 == 0); sum != want || int(size) != len(content) || shown != len(content) || err != nil {
			t.Fatalf("round %d: got %x of %d bytes with %d shown, and %v; want %x of %d", round, sum, size, shown, err, want, len(content))
		}
	}
}

func TestSparseSumStaysAsIndexesHaveIt(t *testing.T) {
	content := make([]byte, 5*zeroBlock+7)
	content[2*zeroBlock+1] = 'x'
	if sum := sumOf(Comparison, content); hex.EncodeToString(sum[:Comparison.Size()]) != "d8c5631e8930d6df3e84625234acd7d5" {
		t.Errorf("got %x", sum[:Comparison.Size()])
	}
}
