package dirsync_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing/fstest"

	"ringsync/dirsync"
)

// newTrees makes a source with two files, and names a destination beside it.
func newTrees() (src, dst string, remove func()) {
	dir, err := os.MkdirTemp("", "dirsync")
	if err != nil {
		log.Fatal(err)
	}
	src = filepath.Join(dir, "src")
	if err := os.CopyFS(src, fstest.MapFS{"code/main.c": {Data: []byte("int main;")}, "code/main.o": {Data: []byte("object")}}); err != nil {
		log.Fatal(err)
	}
	return src, filepath.Join(dir, "dst"), func() { _ = os.RemoveAll(dir) }
}

func ExampleRun() {
	src, dst, remove := newTrees()
	defer remove()

	for range 2 {
		summary, err := dirsync.Run(context.Background(), src, dst, dirsync.Options{Delete: true})
		fmt.Println(summary.Files, "copied,", summary.Unchanged, "unchanged, error:", err)
	}
	// Output:
	// 2 copied, 0 unchanged, error: <nil>
	// 0 copied, 2 unchanged, error: <nil>
}

func ExampleRun_rulesAndEvents() {
	src, dst, remove := newTrees()
	defer remove()

	_, err := dirsync.Run(context.Background(), src, dst, dirsync.Options{
		Rules:   []string{"- *.o"},
		OnEvent: func(e dirsync.Event) { fmt.Println(e.Kind, e.Path) },
	})
	fmt.Println(err)
	// Output:
	// mkdir .
	// mkdir code
	// copy code/main.c
	// <nil>
}
