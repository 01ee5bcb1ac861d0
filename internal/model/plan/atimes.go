package plan

import "ringsync/internal/model/meta"

// keepsAtime leaves directories out, since filling one may read it.
func (c *Choices) keepsAtime(kind meta.Type) bool { return c.Atimes && kind != meta.Directory }

// SetsAtime reports whether a copy's access time has to be set even if nothing else is.
func (c *Choices) SetsAtime(want, have meta.Meta) bool {
	return c.keepsAtime(meta.TypeOf(want.Mode)) && want.Ignored&meta.Atime == 0 && want.Atime.Sec != have.Atime.Sec
}

// atimeShortfall leaves symlinks out, since comparing them changes their access times.
func (c *Choices) atimeShortfall(want, have meta.Meta) meta.Aspects {
	return meta.Atime.If(c.SetsAtime(want, have) && meta.TypeOf(want.Mode) != meta.Symlink)
}
