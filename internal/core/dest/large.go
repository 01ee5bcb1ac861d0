package dest

import "golang.org/x/sys/unix"

// WillBeFlushed reports whether the run is going to wait for the file to reach a device.
func (f *File) WillBeFlushed() bool { return f.dir.tree.flusher.On && !f.dir.fs.Kind.IsMemory() }

// SuitsDirect reports whether writing past the cache is as good as a flush later. Elsewhere it turns
// compression off or waits for a server. It also sets the size ahead of the data, which nobody may see.
func (f *File) SuitsDirect() bool {
	isHidden := f.way != inPlace && f.way != inScratch && !f.dir.tree.cfg.KeepPartial
	return f.WillBeFlushed() && isHidden && (f.dir.fs.Kind == unix.EXT4_SUPER_MAGIC || f.dir.fs.Kind == unix.XFS_SUPER_MAGIC)
}
