package verify_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"testing/fstest"

	"ringsync/verify"
)

// exampleTree makes a small tree, which the caller removes.
func exampleTree(files fstest.MapFS) string {
	root, err := os.MkdirTemp("", "example")
	if err == nil {
		err = os.CopyFS(root, files)
	}
	if err != nil {
		log.Fatal(err)
	}
	return root
}

func ExampleTrees() {
	src := exampleTree(fstest.MapFS{"a": {Data: []byte("one\n")}, "b": {Data: []byte("two\n")}})
	defer os.RemoveAll(src)
	dst := exampleTree(fstest.MapFS{"a": {Data: []byte("one\n")}, "b": {Data: []byte("tw0\n")}})
	defer os.RemoveAll(dst)

	summary, err := verify.Trees(context.Background(), src, dst, verify.Options{}, func(f verify.Finding) {
		fmt.Println(f.Kind, f.Path, f.Detail)
	})
	fmt.Println(summary.Files, summary.OK(), err)
	// Output:
	// differs b content
	// 1 false <nil>
}

func ExampleManifest() {
	dir := exampleTree(fstest.MapFS{"a": {Data: []byte("one\n")}})
	defer os.RemoveAll(dir)

	list := strings.NewReader("06567c16a1de182538d12e73f626d650  ./a\n")
	summary, err := verify.Manifest(context.Background(), list, dir, verify.Options{Strict: true}, nil)
	fmt.Println(summary.Files, summary.Bytes, summary.OK(), err)
	// Output: 1 4 true <nil>
}
