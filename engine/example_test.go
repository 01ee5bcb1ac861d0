package engine_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"ringsync/engine"
)

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	_ = os.WriteFile(filepath.Join(dir, "src"), []byte("hello"), 0o600)
	src, _ := os.Open(filepath.Join(dir, "src"))
	defer src.Close()
	dst, _ := os.Create(filepath.Join(dir, "dst"))
	defer dst.Close()

	e, err := engine.Open("auto", engine.Options{})
	if err != nil {
		panic(err)
	}
	defer e.Close()
	e.Copy(context.Background(), engine.Job{
		Src: int(src.Fd()), Dst: int(dst.Fd()), Ranges: []engine.Range{{Length: 5}},
		Done: func(r engine.Result) { fmt.Println(r.Bytes, r.Err) },
	})
	e.Drain()
	// Output: 5 <nil>
}

// A job can copy parts of a file, and hash them on the way.
func ExampleJob() {
	src, _ := os.CreateTemp("", "src")
	defer func() { _, _ = src.Close(), os.Remove(src.Name()) }()
	dst, _ := os.CreateTemp("", "dst")
	defer func() { _, _ = dst.Close(), os.Remove(dst.Name()) }()
	_, _ = src.WriteString("one two three")

	e, err := engine.Open("rw", engine.Options{})
	if err != nil {
		panic(err)
	}
	defer e.Close()
	hash := sha256.New()
	e.Copy(context.Background(), engine.Job{
		Src: int(src.Fd()), Dst: int(dst.Fd()), Sink: hash,
		Ranges: []engine.Range{{Offset: 0, Length: 3}, {Offset: 8, Length: 5}},
		Done:   func(r engine.Result) { fmt.Println(r.Engine, r.Bytes, r.Err) },
	})
	e.Drain()

	copied, _ := os.ReadFile(dst.Name())
	fmt.Printf("%q %v\n", copied, [32]byte(hash.Sum(nil)) == sha256.Sum256([]byte("onethree")))
	// Output:
	// rw 8 <nil>
	// "one\x00\x00\x00\x00\x00three" true
}
