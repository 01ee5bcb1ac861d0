package plan

import (
	"slices"

	"ringsync/internal/model/meta"
)

// NameRules judge the names of extended attributes.
type NameRules interface {
	Excludes(name string, isDir bool) bool
}

// XattrRules leave some extended attributes out, but never an ACL. Both are set, or neither.
type XattrRules struct {
	// What either excludes is not copied. What Dest excludes is not removed either.
	Source, Dest NameRules
}

func excludesXattr(rules NameRules, attr meta.Xattr) bool {
	return attr.Aspect() == meta.Xattrs && rules.Excludes(attr.Name, false)
}

// copied returns those of a source's attributes that its copy gets.
func (r XattrRules) copied(attrs []meta.Xattr) []meta.Xattr {
	if r.Source == nil {
		return attrs
	}
	return slices.DeleteFunc(slices.Clone(attrs), func(attr meta.Xattr) bool {
		return excludesXattr(r.Source, attr) || excludesXattr(r.Dest, attr)
	})
}

// withSpared adds to want the attributes that an existing copy keeps.
func (r XattrRules) withSpared(want, have meta.Meta) meta.Meta {
	if r.Dest == nil {
		return want
	}
	spared := slices.DeleteFunc(slices.Clone(have.Xattrs), func(attr meta.Xattr) bool { return !excludesXattr(r.Dest, attr) })
	want.Xattrs = append(spared, want.Xattrs...)
	meta.SortXattrs(want.Xattrs)
	return want
}
