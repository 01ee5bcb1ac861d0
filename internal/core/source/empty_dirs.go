package source

import (
	"context"
	"io/fs"
	"path"

	"ringsync/walk"
)

// EmptyDirs walks a selection, and returns the directories that hold only other
// such directories. One that keep picks is not among them, nor one that cannot
// be read: the run has to meet that, and report it.
func EmptyDirs(ctx context.Context, root string, selection walk.Options, keep func(path string) bool) (map[string]bool, error) {
	walker, err := walk.New[struct{}](root, selection)
	if err != nil {
		return nil, err
	}
	defer walker.Close()
	finder := &emptyFinder{keep: keep, isEmpty: map[string]bool{}, unread: map[string]bool{}}
	walker.Run(ctx, finder)
	return finder.isEmpty, ctx.Err()
}

// emptyFinder takes each directory for empty until something turns up below it.
type emptyFinder struct {
	keep    func(path string) bool
	isEmpty map[string]bool
	unread  map[string]bool // a directory that cannot be listed may be entered after it has failed
}

func (f *emptyFinder) Enter(dir *walk.Dir, _ struct{}) (struct{}, bool) {
	dir.Lazy = true
	if dir.Path != "." {
		f.isEmpty[dir.Path] = true
	}
	if dir.Files() > 0 || f.unread[dir.Path] || f.isEmpty[dir.Path] && f.keep(dir.Path) {
		f.fill(dir.Path)
	}
	return struct{}{}, true
}

func (f *emptyFinder) fill(dir string) {
	for ; f.isEmpty[dir]; dir = path.Dir(dir) {
		delete(f.isEmpty, dir)
	}
}

func (f *emptyFinder) Fail(err *fs.PathError, _ int) {
	f.isEmpty[err.Path], f.unread[err.Path] = true, true
	f.fill(err.Path)
}

func (*emptyFinder) Visit(*walk.Entry, struct{}) {}
func (*emptyFinder) Visited(struct{})            {}
func (*emptyFinder) Leave(struct{})              {}
func (*emptyFinder) Idle()                       {}
