package slowmount

import (
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// delayed holds back every request that a client waits for. No client waits
// for a release or a forget. Writes all arrive through Writev.
type delayed struct{ fuse.RawFileSystem }

// later sleeps in the kernel, since Go's timers can be a millisecond late.
func (d delayed) later() fuse.RawFileSystem {
	left := unix.NsecToTimespec(Delay.Nanoseconds())
	for unix.Nanosleep(&left, &left) == unix.EINTR {
		continue
	}
	return d.RawFileSystem
}

func (d delayed) Lookup(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	return d.later().Lookup(cancel, in, name, out)
}

func (d delayed) GetAttr(cancel <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	return d.later().GetAttr(cancel, in, out)
}

func (d delayed) Statx(cancel <-chan struct{}, in *fuse.StatxIn, out *fuse.StatxOut) fuse.Status {
	return d.later().Statx(cancel, in, out)
}

func (d delayed) SetAttr(cancel <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	return d.later().SetAttr(cancel, in, out)
}

func (d delayed) Mknod(cancel <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	return d.later().Mknod(cancel, in, name, out)
}

func (d delayed) Mkdir(cancel <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	return d.later().Mkdir(cancel, in, name, out)
}

func (d delayed) Unlink(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return d.later().Unlink(cancel, in, name)
}

func (d delayed) Rmdir(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return d.later().Rmdir(cancel, in, name)
}

func (d delayed) Rename(cancel <-chan struct{}, in *fuse.RenameIn, from, to string) fuse.Status {
	return d.later().Rename(cancel, in, from, to)
}

func (d delayed) Link(cancel <-chan struct{}, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	return d.later().Link(cancel, in, name, out)
}

func (d delayed) Symlink(cancel <-chan struct{}, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	return d.later().Symlink(cancel, in, target, name, out)
}

func (d delayed) Readlink(cancel <-chan struct{}, in *fuse.InHeader) ([]byte, fuse.Status) {
	return d.later().Readlink(cancel, in)
}

func (d delayed) Access(cancel <-chan struct{}, in *fuse.AccessIn) fuse.Status {
	return d.later().Access(cancel, in)
}

func (d delayed) GetXAttr(cancel <-chan struct{}, in *fuse.InHeader, name string, out []byte) (uint32, fuse.Status) {
	return d.later().GetXAttr(cancel, in, name, out)
}

func (d delayed) ListXAttr(cancel <-chan struct{}, in *fuse.InHeader, out []byte) (uint32, fuse.Status) {
	return d.later().ListXAttr(cancel, in, out)
}

func (d delayed) SetXAttr(cancel <-chan struct{}, in *fuse.SetXAttrIn, name string, value []byte) fuse.Status {
	return d.later().SetXAttr(cancel, in, name, value)
}

func (d delayed) RemoveXAttr(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return d.later().RemoveXAttr(cancel, in, name)
}

func (d delayed) Create(cancel <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	return d.later().Create(cancel, in, name, out)
}

func (d delayed) Tmpfile(cancel <-chan struct{}, in *fuse.CreateIn, out *fuse.CreateOut) fuse.Status {
	return d.later().Tmpfile(cancel, in, out)
}

func (d delayed) Open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	return d.later().Open(cancel, in, out)
}

func (d delayed) Read(cancel <-chan struct{}, in *fuse.ReadIn, out []byte) (fuse.ReadResult, fuse.Status) {
	return d.later().Read(cancel, in, out)
}

func (d delayed) Lseek(cancel <-chan struct{}, in *fuse.LseekIn, out *fuse.LseekOut) fuse.Status {
	return d.later().Lseek(cancel, in, out)
}

func (d delayed) Writev(cancel <-chan struct{}, in *fuse.WriteIn, data [][]byte) (uint32, fuse.Status) {
	return d.later().Writev(cancel, in, data)
}

func (d delayed) CopyFileRange(cancel <-chan struct{}, in *fuse.CopyFileRangeIn) (uint32, fuse.Status) {
	return d.later().CopyFileRange(cancel, in)
}

func (d delayed) Ioctl(cancel <-chan struct{}, in *fuse.IoctlIn, inData []byte, out *fuse.IoctlOut, outData []byte) fuse.Status {
	return d.later().Ioctl(cancel, in, inData, out, outData)
}

func (d delayed) Flush(cancel <-chan struct{}, in *fuse.FlushIn) fuse.Status {
	return d.later().Flush(cancel, in)
}

func (d delayed) Fsync(cancel <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	return d.later().Fsync(cancel, in)
}

func (d delayed) Fallocate(cancel <-chan struct{}, in *fuse.FallocateIn) fuse.Status {
	return d.later().Fallocate(cancel, in)
}

func (d delayed) OpenDir(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	return d.later().OpenDir(cancel, in, out)
}

func (d delayed) ReadDir(cancel <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return d.later().ReadDir(cancel, in, out)
}

func (d delayed) ReadDirPlus(cancel <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return d.later().ReadDirPlus(cancel, in, out)
}

func (d delayed) FsyncDir(cancel <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	return d.later().FsyncDir(cancel, in)
}

func (d delayed) StatFs(cancel <-chan struct{}, in *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	return d.later().StatFs(cancel, in, out)
}
