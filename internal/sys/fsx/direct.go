package fsx

import "golang.org/x/sys/unix"

// EnableDirect turns O_DIRECT on for an open file. It returns the block size
// that transfers must keep to, or 0 if the filesystem refuses.
//
// SMB heeds the flag only when a file is opened. There the file is opened
// again under the same descriptor, which loses its offset and any lock.
func EnableDirect(fd int) int {
	const page = 4096
	align := page // safe wherever the kernel cannot say
	stx, err := FD(fd).statx(unix.STATX_DIOALIGN)
	switch {
	case err == nil && stx.Mask&unix.STATX_DIOALIGN != 0:
		if stx.Dio_offset_align == 0 || stx.Dio_mem_align > page {
			return 0
		}
		align = int(max(stx.Dio_offset_align, stx.Dio_mem_align))
	case FilesystemOf(fd).IsSMB(): // Linux 6.1 lets the flag be set, and then fails each read
		return reopenDirect(fd, align)
	}
	if changeFlags(fd, unix.O_DIRECT, 0) != nil {
		return reopenDirect(fd, align)
	}
	return align
}

// reopenDirect returns align, or 0 with fd unchanged.
func reopenDirect(fd, align int) int {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil {
		return 0
	}
	const kept = unix.O_ACCMODE | unix.O_NOATIME | unix.O_NONBLOCK | unix.O_APPEND | unix.O_SYNC
	direct, err := Open(unix.AT_FDCWD, ProcPath(fd), flags&kept|unix.O_DIRECT, 0, true)
	if err != nil {
		return 0
	}
	defer Close(direct)
	if unix.Dup3(direct, fd, unix.O_CLOEXEC) != nil {
		return 0
	}
	return align
}
