package transfer

import (
	"errors"
	"testing"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/request"
)

func TestWhereAnOperandBegins(t *testing.T) {
	for _, row := range []struct {
		spelled  string
		relative bool
		want     item
	}{
		{"a/b", false, item{root: "a", path: "b"}},
		{"a/b/", false, item{root: "a/b/", path: ".", contents: true, top: true}},
		{"a/./b", false, item{root: "a/.", path: "b"}},
		{"a/b", true, item{root: ".", path: "a/b"}},
		{"./a//b/", true, item{root: ".", path: "a/b", contents: true, top: true}},
		{"../a/./b/c", true, item{root: "../a", path: "b/c"}},
		{"/a/b", true, item{root: "/", path: "a/b", absolute: true}},
	} {
		if got, err := readItem(".", row.spelled, row.relative); err != nil || got != row.want {
			t.Errorf("%+v: got %+v and %v", row, got, err)
		}
	}
	if _, err := readItem(".", "a/../b", true); !errors.Is(err, problem.BadOperand) {
		t.Errorf("a path that could leave the destination gave %v", err)
	}
}

func TestWhatTheDestinationMeans(t *testing.T) {
	one := func(kind meta.Type) Found { return Found{Trees: make([]Tree, 1), Lone: Lone{Name: "x", Type: kind}} }
	file, dir, many := one(meta.File), one(meta.Directory), Found{Trees: make([]Tree, 1), Many: true}
	isDir, isFile := destState{spelled: "a/d", exists: true, isDir: true}, destState{spelled: "a/d", exists: true, missing: 1}
	absent, deep := destState{spelled: "a/d", missing: 1}, destState{spelled: "a/d", missing: 2}
	for name, row := range map[string]struct {
		found   Found
		dest    destState
		want    placement
		refusal error
	}{
		"a file into a directory":    {file, isDir, placement{dir: "a/d"}, nil},
		"a file over a file":         {file, isFile, placement{dir: "a", renamed: "x", newName: "d"}, nil},
		"a file to a new name":       {file, absent, placement{dir: "a", renamed: "x", newName: "d"}, nil},
		"a file to a new directory":  {file, destState{spelled: "d/", missing: 1}, placement{dir: "d/", missing: 1}, nil},
		"an empty directory":         {dir, absent, placement{dir: "a/d", missing: 1, renamed: "x"}, nil},
		"several":                    {many, absent, placement{dir: "a/d", missing: 1}, nil},
		"no source":                  {Found{}, absent, placement{dir: "a/d", nothingToDo: true}, nil},
		"a file without a parent":    {file, deep, placement{}, problem.NoParentOfName},
		"several without a parent":   {many, deep, placement{}, problem.NoParentOfDir},
		"several over a file":        {many, isFile, placement{}, problem.ManyIntoFile},
		"a directory over a file":    {dir, isFile, placement{}, problem.DirectoryIntoFile},
		"several into a broken link": {many, destState{isDangling: true}, placement{}, problem.DanglingDest},
	} {
		if got, err := place(&request.Request{}, &row.found, row.dest); !errors.Is(err, row.refusal) || err == nil && got != row.want {
			t.Errorf("%s: got %+v and %v", name, got, err)
		}
	}
}

func TestASenderIsHeldToTheOperands(t *testing.T) {
	r := &request.Request{Sources: []request.Location{request.Local("a/f"), request.Local("b/dir")}}
	r.Select.Rsync.Recursive, r.Select.Rsync.Rules = true, []string{"- *.o"}
	expected, err := Expect(r, false)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{"f": true, "dir/any": true, "dir/x.o": false, ".bashrc": false} {
		if got := expected.Select.Selects(path, false); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
	for _, row := range []struct {
		found   Found
		allowed bool
	}{
		{Found{Trees: []Tree{{"a", 0}, {"b", 1}}, Many: true}, true},
		{Found{Lone: Lone{Name: "f", Type: meta.File}}, true},
		{Found{Trees: []Tree{{"c", 2}}}, false},
		{Found{HasTop: true}, false},
		{Found{Lone: Lone{Name: "other", Type: meta.File}}, false},
		{Found{Lone: Lone{Name: ".", Type: meta.Directory}}, false},
	} {
		if got := expected.Allows(&row.found); got != row.allowed {
			t.Errorf("%+v: got %v", row.found, got)
		}
	}
}
