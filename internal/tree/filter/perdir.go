package filter

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// ForSource returns the rules that choose entries below root. Unless atRoot is
// set, or a rule looks above the root, the root's own files of rules do not count.
func (r *Rules) ForSource(root string, atRoot bool) (walk.Filter, error) {
	side := r.Sending()
	side.skipRoot = !atRoot
	return side.scanAbove(root)
}

// ForDest returns the rules that spare entries below root from deletion.
func (r *Rules) ForDest(root string, deleteExcluded bool) (walk.Filter, error) {
	return r.Receiving(deleteExcluded).scanAbove(root)
}

// scanAbove reads the files that lie between a dir-merge rule's own directory and the root.
func (r *Rules) scanAbove(root string) (walk.Filter, error) {
	if r.IsEmpty() {
		return nil, nil
	}
	r.list = slices.Clone(r.list)
	for i, one := range r.list {
		if one.perDir == nil || one.perDir.scanFrom == "" {
			continue
		}
		realRoot, err := operand.Real(root)
		if err != nil {
			return nil, err
		}
		start := one.perDir.scanFrom
		if !filepath.IsAbs(start) {
			start = filepath.Join(realRoot, start)
		}
		start = filepath.Clean(start)
		rest, inside := fsx.Within(start, realRoot)
		if !inside {
			continue
		}
		r.skipRoot = false
		for dir := start; rest != "."; rest, _ = fsx.Within(dir, realRoot) {
			if fd, err := fsx.OpenRoot(dir); err == nil {
				err = r.readInto(&r.list[i], visit{dir: fd, above: rest + "/"})
				if fsx.Close(fd); err != nil {
					return nil, problem.Entry("read rules in", dir, err)
				}
			}
			dir = filepath.Join(dir, firstName(rest))
		}
	}
	return r, nil
}

func firstName(path string) string {
	for filepath.Dir(path) != "." {
		path = filepath.Dir(path)
	}
	return path
}

func isDirMerge(one rule) bool { return one.perDir != nil }

// In returns the rules for the entries of the open directory at path, given
// that r are those of its parent.
func (r *Rules) In(dir int, path string) (walk.Filter, error) {
	if !r.hasDirMerge || path == "." && r.skipRoot {
		return r, nil
	}
	at := visit{dir: dir}
	if path != "." {
		at.below = path + "/"
	}
	inner := *r
	var err error
	inner.list, err = r.enter(r.list, at)
	return &inner, err
}

// visit is one directory in which files of rules are looked for.
type visit struct {
	dir          int
	below, above string
	reading      []string // a file that names itself is read once
}

// enter returns a copy of the list in which each dir-merge rule has read its file.
func (r *Rules) enter(list []rule, at visit) ([]rule, error) {
	if !slices.ContainsFunc(list, isDirMerge) {
		return list, nil
	}
	list = slices.Clone(list)
	for i, one := range list {
		if isDirMerge(one) && !slices.Contains(at.reading, one.perDir.name) {
			if err := r.readInto(&list[i], at); err != nil {
				return nil, err
			}
		}
	}
	return list, nil
}

func (r *Rules) readInto(one *rule, at visit) (err error) {
	if only := one.perDir.defaults.sides; only != 0 && !r.view.reaches(only) {
		return nil
	}
	p := parser{nul: r.NUL, cvs: r.CVS, perDir: true, open: func(name string) (io.ReadCloser, error) {
		fd, _, err := fsx.OpenContent(at.dir, name, true)
		if err != nil {
			return nil, err
		}
		return os.NewFile(uintptr(fd), name), nil
	}}
	err = p.read(one.perDir)
	var missing *fs.PathError
	if errors.As(err, &missing) && errors.Is(err, fs.ErrNotExist) {
		if missing.Path != one.perDir.name { // not to be taken for a directory that vanished
			return errors.New(err.Error())
		}
	} else if err != nil {
		return err
	}

	for i := range p.list {
		if p.list[i].anchored {
			p.list[i].below, p.list[i].above = at.below, at.above
		}
		if at.above != "" { // the pattern may name directories that the entry's path lacks
			p.list[i].inPath = fingerprint{}
		}
	}
	if p.cleared || one.perDir.noInherit {
		one.found = nil
	}
	if len(p.list) > 0 {
		one.found = append(p.list, one.found...)
	}
	at.reading = append(slices.Clip(at.reading), one.perDir.name)
	one.found, err = r.enter(one.found, at)
	return err
}
