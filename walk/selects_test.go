package walk_test

import (
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
	"ringsync/walk"
)

// switchedFilter excludes *.o below each directory for which turnsOn says so.
type switchedFilter struct {
	on      bool
	turnsOn func(dir int, path string) (bool, error)
}

func (f switchedFilter) Excludes(path string, _ bool) bool {
	return f.on && strings.HasSuffix(path, ".o")
}

func (f switchedFilter) In(dir int, path string) (walk.Filter, error) {
	on, err := f.turnsOn(dir, path)
	f.on = f.on || on
	return f, err
}

func TestSelectsUsesTheRulesOfEachDirectory(t *testing.T) {
	files := []string{"x.o", "a/mark", "a/b/x.o", "a/x.o", "ab/x.o", "a/b/c/x.o", "a/b/y"}
	root := makeTree(t, files...)
	fd, err := unix.Open(root, unix.O_PATH|unix.O_CLOEXEC, 0)
	testenv.Check(t, err)
	defer unix.Close(fd)

	byPath := walk.Options{Filter: switchedFilter{turnsOn: func(_ int, path string) (bool, error) { return path == "a", nil }}}
	byFile := walk.Options{Filter: switchedFilter{turnsOn: func(dir int, _ string) (bool, error) {
		err := unix.Faccessat(dir, "mark", unix.F_OK, 0)
		if err == unix.ENOENT {
			return false, nil
		}
		return true, err
	}}}
	walked, _ := collect(t, root, byFile)
	expect(t, walked, "a a/b a/b/c a/b/y a/mark ab ab/x.o x.o")
	selects := byFile.Selector(fd)
	for _, file := range files {
		want := slices.Contains(walked, file)
		if got, err := selects(file, false); got != want || err != nil {
			t.Errorf("Selector(%q) = %v, %v", file, got, err)
		}
		if byPath.Selects(file, false) != want || !byFile.Selects(file, false) {
			t.Errorf("Selects(%q) is wrong", file)
		}
	}
}

func TestRandomListsSelectTheirPathsAndParents(t *testing.T) {
	var files []string
	dirs := []string{"a", "a-", "a.b", "ab", "\x01"} // bytes on both sides of the slash
	for _, outer := range dirs {
		for _, inner := range dirs {
			files = append(files, outer+"/"+inner+"/f", outer+"/"+inner+"/f.f", outer+"/f"+inner)
		}
	}
	root, random := makeTree(t, files...), rand.New(rand.NewPCG(1, 2))
	for range 50 {
		opts := walk.Options{List: &walk.List{}}
		var want []string
		for range random.IntN(40) {
			file := files[random.IntN(len(files))]
			testenv.Check(t, opts.List.Add(file))
			if !opts.Selects(file, false) {
				t.Fatalf("%q is not selected", file)
			}
			for ; file != "."; file = path.Dir(file) {
				want = append(want, file)
			}
		}
		slices.Sort(want)
		paths, failures := collect(t, root, opts)
		expect(t, append(paths, failures...), strings.Join(slices.Compact(want), " "))
	}
}

func TestSecondCloseAndNilCallbacksAreHarmless(t *testing.T) {
	root := makeTree(t, "d/f")
	testenv.Check(t, walk.Each(t.Context(), root, walk.Options{}, 2, nil))
	w, err := walk.New[int](root, walk.Options{})
	testenv.Check(t, err)
	w.Run(t.Context(), nil)
	testenv.Check(t, w.Close())

	other, err := unix.Open(root, unix.O_PATH|unix.O_CLOEXEC, 0) // it gets the number just freed
	testenv.Check(t, err)
	testenv.Check(t, w.Close())
	if _, err := w.Reopen(0, "d"); err == nil {
		t.Error("a closed walker opened a directory")
	}
	testenv.Check(t, unix.Close(other))
}
