package operand

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for path, want := range map[string][2]string{
		"a": {".", "a"}, "a/": {".", "a"}, "a//b//": {"a", "b"}, "/a": {"/", "a"}, "/": {"/", ""}, "link/..": {"link", ".."},
	} {
		if dir, name := Split(path); [2]string{dir, name} != want {
			t.Errorf("%q: got %q and %q, want %q", path, dir, name, want)
		}
	}
}

func TestResolve(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.Mkdir("s", 0o755), os.Mkdir("d", 0o755), os.WriteFile("s/f", nil, 0o644), os.WriteFile("d/old", nil, 0o644),
		os.Symlink("s/f", "to-file"), os.Symlink("d/old", "to-old"), os.Symlink("nothing", "dangling"))
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range []struct {
		src, dst string
		want     Pair
		refusal  string
	}{
		{"s", "d", Pair{SrcDir: "s", DstDir: "d"}, ""},
		{"s/", "new/", Pair{SrcDir: "s", DstDir: "new"}, ""},
		{"s/f", "d", Pair{SrcDir: "s", DstDir: "d", SrcName: "f", DstName: "f"}, ""},
		{"s/f", "new/", Pair{SrcDir: "s", DstDir: "new", SrcName: "f", DstName: "f"}, ""},
		{"s/f", "new", Pair{SrcDir: "s", DstDir: ".", SrcName: "f", DstName: "new", Renames: true}, ""},
		{"s/f", "to-old", Pair{SrcDir: "s", DstDir: "d", SrcName: "f", DstName: "old", Renames: true}, ""},
		{"to-file", "d", Pair{SrcDir: "s", DstDir: "d", SrcName: "f", DstName: "to-file"}, ""},
		{"missing", "d", Pair{}, "open source missing"},
		{"/dev/null", "d", Pair{}, "not a file or directory"},
		{"s", "", Pair{}, "empty string"},
		{"s", "dangling", Pair{}, "symlink to nothing"},
		{"s", "d/old", Pair{}, "and the source is not"},
		{"s/f", "d/old/", Pair{}, "not a directory"},
	} {
		got, err := Resolve(row.src, row.dst)
		if row.refusal == "" && (err != nil || got != row.want) || row.refusal != "" && (err == nil || !strings.Contains(err.Error(), row.refusal)) {
			t.Errorf("%q to %q: got %+v and %v", row.src, row.dst, got, err)
		}
	}
}
