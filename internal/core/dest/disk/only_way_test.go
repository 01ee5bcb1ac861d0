package disk_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/testenv"
)

// mayUse is all that the rest of dest may take from the packages that can reach the kernel, besides
// constants. Those that write need a descriptor from OpenToWrite. Add nothing that changes a file by itself.
var mayUse = map[string]string{
	"unix": "Close Fallocate FcntlFlock FcntlInt Flock Flock_t IoctlGetUint32 Stat_t",
	"os":   "File NewFile NewSyscallError SyscallError",
	// The others are named so that any use of them is caught.
	"syscall": "", "exec": "", "ioutil": "", "metadata": "",
}

// readingMethods is those of fsx.Ref that change nothing. A new one counts as changing until it is listed.
const readingMethods = "Born Describe DescribeAfresh IsAppendOnly IsMountPoint Meta Place Readlink Stat UnheldXattrs Xattrs"

var writingFlags = []string{"O_WRONLY", "O_RDWR", "O_CREAT", "O_TRUNC", "O_TMPFILE"}

// waysAround returns what a source file uses that could change a file without a Disk.
func waysAround(t *testing.T, path string, source any) (found []string) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.SkipObjectResolution)
	testenv.Check(t, err)
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.CallExpr:
			if called, ok := node.Fun.(*ast.SelectorExpr); ok && called.Sel.Name == "OpenToWrite" {
				return false
			}
		case *ast.SelectorExpr:
			if isWayAround(types.ExprString(node.X), node.Sel.Name) {
				found = append(found, types.ExprString(node))
			}
		}
		return true
	})
	return found
}

func isWayAround(owner, name string) bool {
	if allowed, isWatched := mayUse[owner]; isWatched {
		isConstant := name == strings.ToUpper(name)
		return slices.Contains(writingFlags, name) || !isConstant && !slices.Contains(strings.Fields(allowed), name)
	}
	_, isMethod := reflect.TypeFor[fsx.Ref]().MethodByName(name)
	return isMethod && !slices.Contains(strings.Fields(readingMethods), name) || owner == "fsx" && name == "OpenScratch"
}

func TestOnlyTheRealDiskChangesFiles(t *testing.T) {
	var chosenIn []string
	testenv.Check(t, filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || path == "../disk/real.go" || filepath.Dir(path) == "../metadata" {
			return err
		}
		source, err := os.ReadFile(path)
		if found := waysAround(t, path, source); len(found) > 0 {
			t.Errorf("%s uses %v, which a dry run would not stop; go through disk.Disk", path, found)
		}
		if strings.Contains(string(source), "disk.Real(") || strings.Contains(string(source), ".DryRun") {
			chosenIn = append(chosenIn, path)
		}
		return err
	}))
	if want := []string{"../manifest.go", "../tree.go"}; !slices.Equal(chosenIn, want) { // the first has no dry run: it serves "hash"
		t.Errorf("the disk is chosen in %v, want %v", chosenIn, want)
	}
}

func TestWaysAroundTheDiskAreSeen(t *testing.T) {
	for code, want := range map[string]int{
		"at.Unlink(false)":                           1,
		"use(existing.LinkTo)":                       1,
		"unix.Mkdirat(0, name, 0)":                   1,
		"os.Remove(name)":                            1,
		"fsx.Open(0, name, unix.O_RDWR, 0, false)":   1,
		"metadata.Apply(at)":                         1,
		"fsx.Open(0, name, unix.O_RDONLY, 0, false)": 0,
		"on.OpenToWrite(at, unix.O_RDWR, 0)":         0,
		"at.Stat()":                                  0,
	} {
		if found := waysAround(t, "sample.go", "package p; var _ = "+code); len(found) != want {
			t.Errorf("%s: found %v", code, found)
		}
	}
}
