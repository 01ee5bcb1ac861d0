package walk_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"testing/fstest"

	"golang.org/x/sys/unix"

	"ringsync/walk"
)

// exampleTree makes a small tree, which the caller removes.
func exampleTree() string {
	root, err := os.MkdirTemp("", "example")
	if err == nil {
		err = os.CopyFS(root, fstest.MapFS{"README": {}, "src/main.c": {}, "src/main.o": {}})
	}
	if err != nil {
		log.Fatal(err)
	}
	return root
}

// printPath is called from several goroutines at once.
func printPath(path string, _ *unix.Stat_t, err error) {
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(path)
}

func ExampleEach() {
	root := exampleTree()
	defer os.RemoveAll(root)

	if err := walk.Each(context.Background(), root, walk.Options{}, 4, printPath); err != nil {
		log.Print(err)
	}
	// Unordered output:
	// README
	// src
	// src/main.c
	// src/main.o
}

// withoutSuffix is a walk.Filter that leaves out the files whose names end in it.
type withoutSuffix string

func (s withoutSuffix) Excludes(path string, isDir bool) bool {
	return !isDir && strings.HasSuffix(path, string(s))
}

func (s withoutSuffix) In(int, string) (walk.Filter, error) { return s, nil }

func ExampleFilter() {
	root := exampleTree()
	defer os.RemoveAll(root)

	opts := walk.Options{Filter: withoutSuffix(".o")}
	if err := walk.Each(context.Background(), root, opts, 4, printPath); err != nil {
		log.Print(err)
	}
	// Unordered output:
	// README
	// src
	// src/main.c
}

func ExampleList() {
	var list walk.List
	if err := list.Add("src/main.c"); err != nil {
		log.Fatal(err)
	}
	opts := walk.Options{List: &list}
	fmt.Println(opts.Selects("src", true), opts.Selects("src/main.c", false), opts.Selects("README", false))
	// Output: true true false
}
