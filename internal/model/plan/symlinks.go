package plan

import (
	"strings"

	"ringsync/internal/model/meta"
)

// IsUnsafeLink reports whether a symlink at path may lead out of its tree, by
// its text alone. A ".." after a name may, since that name could be a symlink.
func IsUnsafeLink(path, target string) bool {
	if target == "" || target[0] == '/' || strings.HasSuffix(target, "/..") {
		return true
	}
	depth := strings.Count(path, "/")
	for ; target == ".." || strings.HasPrefix(target, "../"); depth-- {
		target = strings.TrimLeft(target[2:], "/")
	}
	return depth < 0 || strings.Contains(target, "/../")
}

// IsOnlyAWay reports a source directory that is not copied itself, though its
// entries are. implied says that it is selected only for a path below it.
func (c *Choices) IsOnlyAWay(implied bool) bool { return implied && c.OmitImpliedDirs }

// FollowsDestLinks reports whether MayFollow can ever say yes.
func (c *Choices) FollowsDestLinks() bool { return c.KeepDirLinks || c.OmitImpliedDirs }

// MayFollow reports whether old, at the name of a source directory, is a
// symlink that stays if it leads to a directory.
func (c *Choices) MayFollow(old *meta.Stat, implied bool) bool {
	return old != nil && old.Type() == meta.Symlink && (c.KeepDirLinks || c.IsOnlyAWay(implied))
}
