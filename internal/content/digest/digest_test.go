package digest

import (
	"context"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"os"
	"testing"

	"ringsync/internal/model/meta"
	"ringsync/internal/test/testenv"
)

func TestSumsAreThePublishedOnes(t *testing.T) {
	for algorithm, ofNothing := range map[Algorithm]string{
		XXH128: "99aa06d3014798d86001c324468d497f",
		SHA256: "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
		SHA1:   "da39a3ee5e6b4b0d3255bfef95601890afd80709",
		MD5:    "d41d8cd98f00b204e9800998ecf8427e",
		BLAKE3: "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262",
	} {
		stream := NewStream(algorithm)
		_, _ = stream.Write([]byte("forgotten"))
		stream.Reset()
		if sum := stream.Sum(); hex.EncodeToString(sum[:algorithm.Size()]) != ofNothing {
			t.Errorf("%v: got %x, want %s", algorithm, sum, ofNothing)
		}
	}
}

func TestParse(t *testing.T) {
	for name, want := range map[string]Algorithm{"xxh128": XXH128, "SHA-256": SHA256, "sha1": SHA1, "Md5": MD5, "BLAKE3": BLAKE3} {
		if got, err := Parse(name); got != want || err != nil {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
	for _, name := range []string{"", "sha", "sha3-256", "xxh64"} {
		if got, err := Parse(name); err == nil {
			t.Errorf("%q was taken for %v", name, got)
		}
	}
}

func TestSizeTellsTheCandidates(t *testing.T) {
	for size, want := range map[int]string{16: "xxh128 or md5", 20: "sha1", 32: "sha256 or blake3", 8: ""} {
		if got := OfSize(size).String(); got != want {
			t.Errorf("%d bytes: got %q, want %q", size, got, want)
		}
	}
	if short, long := OfSize(16).Likeliest(), OfSize(32).Likeliest(); short != XXH128 || long != SHA256 {
		t.Errorf("the likeliest are %v and %v", short, long)
	}
	if OfSize(16).Has("crc32") {
		t.Error("an unknown algorithm is in a set")
	}
}

func fileHolding(t *testing.T, content []byte) int {
	file, err := os.CreateTemp(t.TempDir(), "")
	testenv.Check(t, err)
	t.Cleanup(func() { _ = file.Close() })
	_, err = file.Write(content)
	testenv.Check(t, err)
	return int(file.Fd())
}

func TestReaderHashesToTheRealEnd(t *testing.T) {
	var reader Reader
	defer reader.Close()
	for i, size := range []int{0, 1, cachedReadSize - 1, cachedReadSize, cachedReadSize + 1, deviceReadSize, deviceReadSize + 5} {
		content := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(content)
		reader.Hash = algorithms()[i%algorithmCount]
		want := NewStream(reader.Hash)
		_, _ = want.Write(content)
		fd := fileHolding(t, content)
		for _, stated := range []int{size, size / 2, size + 1} { // as if the file had changed since
			for _, fromDevice := range []bool{false, true} {
				sum, length, err := reader.Sized(t.Context(), fd, &meta.Stat{Size: int64(stated), Blocks: 1}, fromDevice)
				if err != nil || length != int64(size) || sum != want.Sum() {
					t.Errorf("%d bytes, stated as %d, fromDevice %v: got %x of %d bytes, %v", size, stated, fromDevice, sum, length, err)
				}
			}
		}
	}
}

func TestReaderStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	read := 0
	reader := Reader{OnRead: func(n int) { read += n; cancel() }}
	defer reader.Close()
	_, _, err := reader.File(ctx, fileHolding(t, make([]byte, 3*cachedReadSize)), false)
	if !errors.Is(err, context.Canceled) || read != cachedReadSize {
		t.Errorf("after %d bytes: %v", read, err)
	}
}
