package main

import (
	"io/fs"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

func TestSourceHoldsAllThatRunsAtAnEnd(t *testing.T) {
	testenv.NeedTools(t, "go")
	ours := 0
	for name := range strings.FieldsSeq(testenv.Run(t, "go", "list", "-deps", "./internal/run")) {
		if dir, isOurs := strings.CutPrefix(name, "ringsync/"); isOurs {
			ours++
			if _, err := fs.Stat(source, dir); err != nil {
				t.Errorf("add %s to source.go, or a change to it would not make another build", dir)
			}
		}
	}
	if ours == 0 {
		t.Fatal("no package was listed")
	}
}
