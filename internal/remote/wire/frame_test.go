package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func sealed(number uint32, expanded int, stored []byte) []byte {
	f := frame{append(make([]byte, headerSize), stored...)}
	f.seal(number, expanded)
	return f.bytes
}

func plainFrame(number uint32, messages ...byte) []byte { return sealed(number, 0, messages) }

// compressed is the start of a zstd stream.
func compressed(data []byte, window int) []byte {
	var out bytes.Buffer
	encoder, _ := zstd.NewWriter(&out, zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1))
	_, _ = encoder.Write(data)
	_ = encoder.Flush()
	return out.Bytes()
}

type sink struct{ io.Writer }

func (sink) Close() error { return nil }

// recorded returns what a link sends for the bodies.
func recorded(bodies ...[]byte) []byte {
	var stream bytes.Buffer
	link := New(bytes.NewReader(nil), sink{&stream}, Options{})
	defer link.Close()
	sendAll(link, bodies)
	return stream.Bytes()
}

// receiveAll reads one channel for each stream, until the link ends. It returns the kinds that came.
func receiveAll(streams ...[]byte) (kinds []byte, err error) {
	link := New(bytes.NewReader(streams[0]), sink{io.Discard}, Options{})
	defer link.Close()
	for _, stream := range streams[1:] {
		link.Join(channel{bytes.NewReader(stream), sink{io.Discard}}.open)
	}
	for {
		kind, _, err := link.Receive()
		if err != nil {
			return kinds, err
		}
		kinds = append(kinds, kind)
	}
}

func TestLinkEndsAtTheFirstBadFrame(t *testing.T) {
	first, second, third := plainFrame(0, 'a', 0), plainFrame(1, 'b', 0), plainFrame(2, 'c', 0)
	message := append([]byte{'b', 100}, prose(100)...)
	packed := compressed(message, window)
	for name, c := range map[string]struct {
		after []byte
		want  error
	}{
		"missing":                 {third, ErrClosed},
		"repeated":                {slices.Concat(first, second), ErrClosed},
		"too long":                {plainFrame(1, make([]byte, maxStored+1)...), ErrMalformed},
		"too long when expanded":  {sealed(1, maxFrame+1, compressed(make([]byte, maxFrame+1), window)), ErrMalformed},
		"not compressed":          {sealed(1, len(message), message), ErrMalformed},
		"shorter than it says":    {sealed(1, len(message)+1, packed), ErrMalformed},
		"with bytes left over":    {sealed(1, len(message), append(slices.Clone(packed), 0)), ErrMalformed},
		"with too large a window": {sealed(1, len(message), compressed(message, 2*maxWindow)), ErrMalformed},
		"with too long a message": {plainFrame(1, binary.AppendUvarint([]byte{'b'}, MaxMessage+1)...), ErrMalformed},
		"with an endless length":  {plainFrame(1, bytes.Repeat([]byte{0xff}, 20)...), ErrMalformed},
		"ending inside a message": {plainFrame(1, 'b', 2, 0), ErrClosed},
	} {
		if kinds, err := receiveAll(slices.Concat(first, c.after)); string(kinds) != "a" || !errors.Is(err, c.want) {
			t.Errorf("%s: got %q, %v", name, kinds, err)
		}
	}
	if kinds, _ := receiveAll(slices.Concat(first, sealed(1, len(message), packed), third)); string(kinds) != "abc" {
		t.Errorf("with good frames, got %q", kinds)
	}
}

func TestFramesOfSeveralChannels(t *testing.T) {
	a, b, c, d := plainFrame(0, 'a', 0), plainFrame(1, 'b', 0), plainFrame(2, 'c', 0), plainFrame(3, 'd', 0)
	for name, test := range map[string]struct {
		streams [][]byte
		kinds   string
		err     error
	}{
		"are put in order":             {[][]byte{d, slices.Concat(b, c), a}, "abcd", ErrClosed},
		"outlast a channel that ends":  {[][]byte{nil, slices.Concat(a, b)}, "ab", ErrClosed},
		"stop at one that was lost":    {[][]byte{slices.Concat(a, b[:headerSize]), slices.Concat(c, d)}, "a", ErrClosed},
		"may not share a number":       {[][]byte{b, b}, "", ErrMalformed},
		"may each hold half a message": {[][]byte{plainFrame(1, 1, 0), plainFrame(0, 'a')}, "a", ErrClosed},
	} {
		if kinds, err := receiveAll(test.streams...); string(kinds) != test.kinds || !errors.Is(err, test.err) {
			t.Errorf("%s: got %q, %v", name, kinds, err)
		}
	}
}

func TestDamageToAnyByteIsNoticed(t *testing.T) {
	stream := slices.Concat(plainFrame(0, 'a', 3, 1, 2, 3), plainFrame(1, 'b', 0))
	for at := range headerSize + 5 {
		damaged := slices.Clone(stream)
		damaged[at] ^= 0x10
		isLength := at/4*4 == storedAt // a longer frame may look cut short
		if kinds, err := receiveAll(damaged); len(kinds) > 0 || !errors.Is(err, ErrMalformed) && !isLength {
			t.Errorf("byte %d: got %q, %v", at, kinds, err)
		}
	}
}

func TestCutAtAnyByteLeavesWholeMessages(t *testing.T) {
	first := plainFrame(0, 'a', 0, 'b', 2, 1)
	stream := slices.Concat(first, plainFrame(1, 2))
	for length := range len(stream) {
		want := ""
		if length >= len(first) {
			want = "a"
		}
		if kinds, err := receiveAll(stream[:length]); string(kinds) != want || !errors.Is(err, ErrClosed) {
			t.Errorf("%d bytes: got %q, %v", length, kinds, err)
		}
	}
}

// resealed corrects the checksums, or no change by the fuzzer would get past them.
func resealed(stream []byte) []byte {
	stream = slices.Clone(stream)
	for rest := stream; len(rest) >= headerSize; {
		length := headerSize + int64((&frame{rest}).field(storedAt))
		if length > int64(len(rest)) {
			break
		}
		binary.LittleEndian.PutUint32(rest[checksumAt:], (&frame{rest[:length]}).checksum())
		rest = rest[length:]
	}
	return stream
}

func FuzzFrames(f *testing.F) {
	f.Add(recorded([]byte("short"), nil), []byte{})
	f.Add(recorded(prose(1000), noise(0, 100)), []byte{})
	f.Add(recorded(prose(2*maxFrame)), []byte{})
	f.Add(plainFrame(1, 1, 0), plainFrame(0, 'a'))
	f.Add(plainFrame(0, binary.AppendUvarint([]byte{1}, MaxMessage)...), []byte{})
	f.Fuzz(func(t *testing.T, one, other []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := receiveAll(resealed(one), resealed(other))
		runtime.ReadMemStats(&after)
		if !errors.Is(err, ErrClosed) && !errors.Is(err, ErrMalformed) {
			t.Errorf("ended with %v", err)
		}
		// One message that never comes, the decoder's history, and what each frame can expand to.
		frames := (len(one) + len(other)) / headerSize
		if got, most := after.TotalAlloc-before.TotalAlloc, uint64(MaxMessage+4*maxWindow+frames*3*maxStored); got > most {
			t.Errorf("allocated %d bytes, want at most %d", got, most)
		}
	})
}
