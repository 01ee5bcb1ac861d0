package plan

import "ringsync/internal/model/meta"

// NeedsXattrs reports whether extended attributes or ACLs are kept.
func (k *Keeping) NeedsXattrs() bool { return k.Keeps(meta.ACL | meta.Xattrs) }

// Wanted returns the metadata that the source's copy should have. f.Copy is
// what it keeps or replaces, if anything.
func Wanted(p *Policy, f *Facts) meta.Meta {
	k, src := &p.Keep, &f.Source.Stat
	want := p.Disguise.apply(f.Source.Meta())
	want.Xattrs = p.XattrRules.copied(want.Xattrs)
	want.Ignored = k.Omit&^meta.Mode | meta.Mtime.If(k.OmitDirTimes && src.IsDir() || k.OmitLinkTimes && src.Type() == meta.Symlink)
	if !k.Keeps(meta.Mode) {
		want.Mode = uint32(src.Type()) | k.omittedMode(f, want.Mode)
	}
	if f.Modeless {
		var old *meta.Stat
		if f.Copy != nil {
			old = &f.Copy.Inode.Stat
		}
		want.Mode = meta.ForInventedMode(want.Mode, old, f.NewMode)
	}
	if want = p.Override.apply(want); p.Override.Disarm {
		want = want.Disarmed()
	}
	if p.IsRsync() {
		want = p.User.WithinRights(want)
		want.Ignored |= meta.Atime.If(!p.keepsAtime(src.Type()))
	}
	return want
}

// omittedMode is the mode of an entry whose source's is not kept.
func (k *Keeping) omittedMode(f *Facts, sourceMode uint32) uint32 {
	src := &f.Source.Stat
	if f.Copy == nil || f.Copy.Inode.Stat.Type() != src.Type() {
		return sourceMode & f.NewMode
	}
	mode := f.Copy.Inode.Stat.Mode & meta.Permissions
	switch {
	case !k.Executability || !src.IsFile():
	case sourceMode&0o111 == 0:
		mode &^= 0o111
	case mode&0o111 == 0:
		mode |= mode & 0o444 >> 2
	}
	return mode
}
