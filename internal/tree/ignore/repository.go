package ignore

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// readRepository finds out whether dir is the top of a repository, and if so reads its info/exclude and its index.
func (f *Filter) readRepository(dir int) (found Found, err error) {
	st, err := fsx.Ref{FD: dir, Name: gitDir, Follow: f.followsLinks()}.Stat()
	if isMissing(err) {
		return found, nil
	} else if err != nil {
		return found, unreadable(gitDir, err)
	}
	place := gitDir
	if !fsx.IsDir(&st) { // a linked worktree or a submodule
		line, err := f.readLine(dir, gitDir)
		place, found.Repository = strings.CutPrefix(line, "gitdir: ")
		if err != nil || !found.Repository || !f.followsLinks() {
			return found, err
		}
	}
	own, err := f.openDir(dir, place)
	if own < 0 {
		return found, err
	}
	defer fsx.Close(own)
	if _, err := fsx.At(own, "HEAD").Stat(); isMissing(err) {
		f.consult(own, "HEAD")
		return found, nil
	} else if err != nil {
		return found, unreadable(place, err)
	}
	found.Repository = true
	if found.Files, err = f.readExclude(own); err == nil {
		found.index.paths, err = f.readIndex(own)
	}
	if err != nil {
		return found, fmt.Errorf("in %s: %w", gitDir, err)
	}
	return found, nil
}

// readExclude reads info/exclude, which linked worktrees share with the main one.
func (f *Filter) readExclude(own int) (_ []File, err error) {
	named := ""
	if f.followsLinks() {
		if named, err = f.readLine(own, "commondir"); err != nil {
			return nil, err
		}
	}
	common, err := f.openDir(own, cmp.Or(named, "."))
	if common < 0 {
		return nil, err
	}
	defer fsx.Close(common)
	f.consult(common, "info")
	info, err := f.openDir(common, "info")
	if info < 0 {
		return nil, err
	}
	defer fsx.Close(info)
	f.consult(info, "exclude")
	files, err := readPatterns(info, "exclude", f.followsLinks())
	if err != nil {
		return nil, fmt.Errorf("in info: %w", err)
	}
	return files, nil
}

// followsLinks is false where a symlink, or a path in one of git's files, could lead out of bounds.
func (f *Filter) followsLinks() bool { return f.opts.Within == "" }

func (f *Filter) readLine(dir int, name string) (string, error) {
	line, err := readStart(dir, name, f.followsLinks(), unix.PathMax)
	return strings.TrimRight(line, "\r\n"), err
}

// openDir returns -1 and no error for a directory that is missing.
func (f *Filter) openDir(dir int, name string) (int, error) {
	fd, err := fsx.Open(dir, name, unix.O_PATH|unix.O_DIRECTORY, 0, f.followsLinks())
	if isMissing(err) {
		return -1, nil
	} else if err != nil {
		return -1, unreadable(name, err)
	}
	return fd, nil
}

// readAbove returns the index and the files that count in root, from the top of its repository down to its parent.
func (f *Filter) readAbove(root int) (Found, error) {
	parents, top, err := f.findTop(root)
	defer func() {
		for _, fd := range parents {
			fsx.Close(fd)
		}
	}()
	if err != nil || !top.Repository {
		return Found{}, err
	}
	names, err := lastNames(root, len(parents))
	if err != nil || slices.Contains(names, gitDir) {
		return Found{}, err
	}

	var files []File
	rules, here := &Filter{}, "."
	for i, name := range names {
		dir := parents[len(parents)-1-i]
		f.consult(dir, ignoreFile)
		own, err := readPatterns(dir, ignoreFile, false)
		if err != nil {
			return Found{}, aboveError(len(parents)-i, err)
		}
		if i == 0 {
			own = append(top.Files, own...)
		}
		rules, here = rules.With(here, Found{Files: own}), path.Join(here, name)
		if rules.patterns.ignores(here, true) { // the user has named it all the same, and it is no part of that repository
			return Found{}, nil
		}
		for _, file := range own {
			files = append(files, File{Above: path.Join(names[i:]...) + "/", Content: file.Content})
		}
	}
	return Found{Files: files, index: tracked{paths: top.index.paths, above: path.Join(names...) + "/"}}, nil
}

// findTop opens root's parents, the nearest first, until one is the top of a repository.
// As git does, it stays on root's filesystem. The caller closes them.
func (f *Filter) findTop(root int) (parents []int, top Found, err error) {
	bound, _ := fsx.Path(f.opts.Within).Describe() // zero if there is none
	below, err := fsx.FD(root).Describe()
	for dir := root; err == nil && !top.Repository && below.ID != bound.ID; {
		if dir, err = f.openDir(dir, ".."); dir < 0 {
			break
		}
		parents = append(parents, dir)
		st, closed := fsx.At(dir, ".").Describe() // nor could git look into one that may not be searched
		if closed != nil || st.ID == below.ID || st.ID.Dev != below.ID.Dev {
			break
		}
		f.consult(dir, gitDir)
		if top, err = f.readRepository(dir); err != nil {
			err = aboveError(len(parents), err)
		}
		below = st
	}
	return parents, top, err
}

// lastNames returns the end of an open directory's real path.
func lastNames(dir, count int) ([]string, error) {
	realPath, err := fsx.PathOf(dir)
	names := strings.Split(realPath, "/")
	if err != nil || len(names) <= count {
		return nil, unreadable(fsx.ProcPath(dir), cmp.Or[error](err, unix.ESTALE))
	}
	return names[len(names)-count:], nil
}

func aboveError(levels int, err error) error {
	return fmt.Errorf("in %s: %w", path.Clean(strings.Repeat("../", levels)), err)
}
