package walk

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// Follows reports whether the walk follows the entry name, if that is a
// symlink. Its directory is open as dir, and lies at dirPath.
func (o Options) Follows(dir int, dirPath, name string) bool {
	if o.Tops != nil && dirPath == "." {
		top, _ := o.Tops.Of(name)
		return top.IsLink
	}
	if !o.FollowLinks || o.FollowOnly == nil {
		return o.FollowLinks
	}
	target, err := fsx.At(dir, name).Readlink()
	if err != nil {
		return false
	}
	st, err := fsx.Ref{FD: dir, Name: name, Follow: true}.Stat()
	return o.FollowOnly(fsx.Join(dirPath, name), target, err == nil && fsx.IsDir(&st))
}

// mayBeLink saves asking about an entry that is listed with another type.
func mayBeLink(entry fsx.Dirent) bool {
	return entry.Type == unix.DT_LNK || entry.Type == unix.DT_UNKNOWN
}
