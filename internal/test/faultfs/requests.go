package faultfs

import (
	"slices"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// These methods are fuse.RawFileSystem's. Each asks the rule before it serves.

type cancel = <-chan struct{}

func (f *FS) Read(c cancel, in *fuse.ReadIn, buf []byte) (fuse.ReadResult, fuse.Status) {
	fault := f.judge(Op{Name: "read", Offset: int64(in.Offset)})
	if fault.Errno != 0 {
		return nil, fuse.Status(fault.Errno)
	}
	result, status := f.RawFileSystem.Read(c, in, buf)
	if !status.Ok() {
		return nil, status
	}
	data, status := result.Bytes(buf)
	return fuse.ReadResultData(fault.mangle(data)), status
}

func (f *FS) Write(c cancel, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	fault := f.judge(Op{Name: "write", Offset: int64(in.Offset)})
	if fault.Errno != 0 {
		return 0, fuse.Status(fault.Errno)
	}
	return f.RawFileSystem.Write(c, in, fault.mangle(data))
}

// Writev is refused, which makes the library call Write.
func (f *FS) Writev(cancel, *fuse.WriteIn, [][]byte) (uint32, fuse.Status) { return 0, fuse.ENOSYS }

func (fault Fault) mangle(data []byte) []byte {
	if fault.Short {
		data = data[:(len(data)+1)/2]
	}
	if fault.Corrupt && len(data) > 0 {
		data = slices.Clone(data)
		data[0] ^= 1
	}
	return data
}

func (f *FS) Lseek(c cancel, in *fuse.LseekIn, out *fuse.LseekOut) fuse.Status {
	fault := f.judge(Op{Name: "lseek", Offset: int64(in.Offset)})
	if fault.AllHole && in.Whence == unix.SEEK_DATA {
		fault.Errno = syscall.ENXIO
	}
	if fault.Errno != 0 {
		return fuse.Status(fault.Errno)
	}
	return f.RawFileSystem.Lseek(c, in, out)
}

// Open and Create bypass the page cache, which would hide short transfers.

func (f *FS) Open(c cancel, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	in.Flags &^= unix.O_DIRECT
	defer func() { out.OpenFlags = fuse.FOPEN_DIRECT_IO }()
	return f.unless("open", "", func() fuse.Status { return f.RawFileSystem.Open(c, in, out) })
}

func (f *FS) Create(c cancel, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	in.Flags &^= unix.O_DIRECT
	defer func() { out.OpenFlags = fuse.FOPEN_DIRECT_IO }()
	return f.unless("create", name, func() fuse.Status { return f.RawFileSystem.Create(c, in, name, out) })
}

// CopyFileRange is refused, so that all data passes through Read and Write.
func (f *FS) CopyFileRange(cancel, *fuse.CopyFileRangeIn) (uint32, fuse.Status) {
	return 0, fuse.ENOSYS
}

func (f *FS) Readlink(c cancel, h *fuse.InHeader) (target []byte, status fuse.Status) {
	status = f.unless("readlink", "", func() fuse.Status { target, status = f.RawFileSystem.Readlink(c, h); return status })
	return target, status
}

func (f *FS) ListXAttr(c cancel, h *fuse.InHeader, buf []byte) (size uint32, status fuse.Status) {
	status = f.unless("listxattr", "", func() fuse.Status { size, status = f.RawFileSystem.ListXAttr(c, h, buf); return status })
	return size, status
}

func (f *FS) Lookup(c cancel, h *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	return f.unless("lookup", name, func() fuse.Status { return f.RawFileSystem.Lookup(c, h, name, out) })
}

func (f *FS) GetAttr(c cancel, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	return f.unless("getattr", "", func() fuse.Status { return f.RawFileSystem.GetAttr(c, in, out) })
}

func (f *FS) SetAttr(c cancel, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	return f.unless("setattr", "", func() fuse.Status { return f.RawFileSystem.SetAttr(c, in, out) })
}

func (f *FS) Mknod(c cancel, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	return f.unless("mknod", name, func() fuse.Status { return f.RawFileSystem.Mknod(c, in, name, out) })
}

func (f *FS) Mkdir(c cancel, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	return f.unless("mkdir", name, func() fuse.Status { return f.RawFileSystem.Mkdir(c, in, name, out) })
}

func (f *FS) Unlink(c cancel, h *fuse.InHeader, name string) fuse.Status {
	return f.unless("unlink", name, func() fuse.Status { return f.RawFileSystem.Unlink(c, h, name) })
}

func (f *FS) Rmdir(c cancel, h *fuse.InHeader, name string) fuse.Status {
	return f.unless("rmdir", name, func() fuse.Status { return f.RawFileSystem.Rmdir(c, h, name) })
}

func (f *FS) Rename(c cancel, in *fuse.RenameIn, from, to string) fuse.Status {
	return f.unless("rename", to, func() fuse.Status { return f.RawFileSystem.Rename(c, in, from, to) })
}

func (f *FS) Link(c cancel, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	return f.unless("link", name, func() fuse.Status { return f.RawFileSystem.Link(c, in, name, out) })
}

func (f *FS) Symlink(c cancel, h *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	return f.unless("symlink", name, func() fuse.Status { return f.RawFileSystem.Symlink(c, h, target, name, out) })
}

func (f *FS) SetXAttr(c cancel, in *fuse.SetXAttrIn, attr string, data []byte) fuse.Status {
	return f.unless("setxattr", "", func() fuse.Status { return f.RawFileSystem.SetXAttr(c, in, attr, data) })
}

func (f *FS) Flush(c cancel, in *fuse.FlushIn) fuse.Status {
	return f.unless("flush", "", func() fuse.Status { return f.RawFileSystem.Flush(c, in) })
}

func (f *FS) Fsync(c cancel, in *fuse.FsyncIn) fuse.Status {
	return f.unless("fsync", "", func() fuse.Status { return f.RawFileSystem.Fsync(c, in) })
}

func (f *FS) FsyncDir(c cancel, in *fuse.FsyncIn) fuse.Status {
	return f.unless("fsyncdir", "", func() fuse.Status { return f.RawFileSystem.FsyncDir(c, in) })
}

func (f *FS) OpenDir(c cancel, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	return f.unless("opendir", "", func() fuse.Status { return f.RawFileSystem.OpenDir(c, in, out) })
}

func (f *FS) ReadDir(c cancel, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return f.unless("readdir", "", func() fuse.Status { return f.RawFileSystem.ReadDir(c, in, out) })
}
