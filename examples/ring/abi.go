package ring

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// The numbers and layouts in this file are the kernel's, from linux/io_uring.h.

// Operations, for SQE.Op.
const (
	OpNop         = 0 // does nothing, and answers 0
	OpReadFixed   = 4 // a read into the registered buffer SQE.BufIndex
	OpWriteFixed  = 5
	OpAccept      = 13
	OpLinkTimeout = 15 // cancels the request linked before it, when a time has passed
	OpRead        = 22
	OpWrite       = 23
	OpSend        = 26
	OpRecv        = 27
)

const (
	// Link, in SQE.Flags, holds the next request back until this one has succeeded in full.
	Link = 1 << 2
	// EnterGetEvents makes io_uring_enter wait for answers.
	EnterGetEvents = 1
	// EnterSQWakeup makes io_uring_enter wake the polling thread.
	EnterSQWakeup = 1 << 1
	// SetupSQPoll, in Params.Flags, asks for a kernel thread that takes requests as they are queued.
	SetupSQPoll = 1 << 1
	// OffsetOfQueues and OffsetOfSQEs tell mmap which of a ring's memories is meant.
	OffsetOfQueues, OffsetOfSQEs = 0, 0x10000000
)

// Bits that the kernel sets in the word at Params.SQ.Flags.
const (
	SQNeedWakeup = 1 << 0
	SQCQOverflow = 1 << 1
)

// What Register is to do.
const (
	RegisterBuffers   = 0
	UnregisterBuffers = 1
	RegisterProbe     = 8
)

// SQE is a request.
type SQE struct {
	Op, Flags uint8
	_         uint16
	FD        int32
	Offset    uint64
	Addr      uint64
	Len       uint32
	OpFlags   uint32
	UserData  uint64 // comes back in the CQE
	BufIndex  uint16
	_         [22]byte
}

// Transfer describes a read into buf, or a write from it. Go cannot see an
// address in an SQE, so buf must come from Buffer, or be pinned until the answer.
func Transfer(op uint8, fd int, buf []byte, offset int64, userData uint64) SQE {
	addr := uintptr(unsafe.Pointer(unsafe.SliceData(buf)))
	return SQE{Op: op, FD: int32(fd), Offset: uint64(offset), Addr: uint64(addr), Len: uint32(len(buf)), UserData: userData}
}

// CQE is an answer.
type CQE struct {
	UserData uint64
	Result   int32 // what the system call would return, or minus its errno
	_        uint32
}

// Err is nil unless the request failed.
func (c CQE) Err() error {
	if c.Result < 0 {
		return unix.Errno(-c.Result)
	}
	return nil
}

// Params goes to the kernel with our wishes, and comes back filled in.
type Params struct {
	SQEntries, CQEntries uint32
	Flags                uint32
	SQThreadCPU          uint32
	SQThreadIdle         uint32 // in milliseconds
	Features             uint32
	_                    [4]uint32

	// Where each thing lies in the shared memory.
	SQ struct{ Head, Tail, _, _, Flags, _, Array, _, _, _ uint32 }
	CQ struct{ Head, Tail, _, _, _, CQEs, _, _, _, _ uint32 }
}
