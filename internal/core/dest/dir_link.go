package dest

import (
	"errors"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// A symlink that stands for a directory is resolved once, to a path in the
// destination that has no symlink. From then on only that path is opened.

var errLeadsOut = errors.New("it is a symlink that is absolute, or leads out of the destination")

// LeadsToDir reports whether there is a directory at the name, or a symlink to one.
func (d *Dir) LeadsToDir(name string) bool {
	var st unix.Stat_t
	err := d.With(func(fd int) (err error) { st, err = fsx.Ref{FD: fd, Name: name, Follow: true}.Stat(); return err })
	return err == nil && fsx.IsDir(&st)
}

// OpenLinkedDir is OpenDir for the directory that a symlink leads to.
func (d *Dir) OpenLinkedDir(name string) (*Dir, error) {
	t := d.tree
	target, err := t.resolve(d.realPath(), name)
	if err != nil {
		return nil, err
	}
	if t.touchesProtected(target) { // which is known by its path, and would not be under another
		return nil, problem.Protected
	}
	t.linked.Store(target, true)
	t.hasLinked.Store(true)
	child := d.child(name, Existing)
	child.linkedTo = target
	return child, child.begin()
}

// IsLinkedTo reports a directory in d that a symlink has been followed to.
func (d *Dir) IsLinkedTo(name string) bool {
	if !d.tree.hasLinked.Load() {
		return false
	}
	_, linked := d.tree.linked.Load(fsx.Join(d.realPath(), name))
	return linked
}

// resolve returns the real path of a name in the directory whose real path is at.
func (t *Tree) resolve(at, name string) (string, error) {
	const mostLinks = 40 // the kernel's own limit
	for rest, links := []string{name}, 0; len(rest) > 0; {
		name, rest = rest[0], rest[1:]
		if name == ".." && at == "." {
			return "", errLeadsOut
		}
		var target string
		err := t.With(at+"/"+name, func(link fsx.Ref) (err error) { target, err = link.Readlink(); return err })
		switch {
		case err == unix.EINVAL: // it is no symlink
			at = path.Join(at, name)
		case err != nil:
			return "", err
		case path.IsAbs(target):
			return "", errLeadsOut
		case links == mostLinks:
			return "", unix.ELOOP
		default:
			names := strings.FieldsFunc(target, func(r rune) bool { return r == '/' })
			rest, links = append(names, rest...), links+1
		}
	}
	return at, nil
}

// touchesProtected reports a directory that is, holds or lies in a protected path, however that is spelled.
func (t *Tree) touchesProtected(dir string) bool {
	holds := func(outer, inner string) bool {
		return outer == "." || strings.HasPrefix(plan.FoldKey(inner+"/"), plan.FoldKey(outer+"/"))
	}
	for _, set := range t.cfg.Protected {
		for protected := range set.exact {
			if holds(dir, protected) || holds(protected, dir) {
				return true
			}
		}
	}
	return false
}
