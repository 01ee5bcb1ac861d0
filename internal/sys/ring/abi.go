package ring

import "golang.org/x/sys/unix"

// The structures and numbers in this file are the kernel's, from
// <linux/io_uring.h>. abi_test.go pins their layout.

// Op is the operation that an SQE asks for.
type Op uint8

// The operations in use.
const (
	OpNop         Op = 0
	OpFsync       Op = 3
	OpReadFixed   Op = 4
	OpWriteFixed  Op = 5
	OpPoll        Op = 6
	OpAccept      Op = 13
	OpCancel      Op = 14
	OpLinkTimeout Op = 15
	OpConnect     Op = 16
	OpOpenat      Op = 18
	OpClose       Op = 19
	OpStatx       Op = 21
	OpRead        Op = 22
	OpWrite       Op = 23
	OpSend        Op = 26
	OpRecv        Op = 27
	OpSplice      Op = 30
	OpShutdown    Op = 34
	OpMsgRing     Op = 40
	OpSocket      Op = 45
	OpSendZC      Op = 47
)

// SQEFlags change how one SQE is run.
type SQEFlags uint8

// The SQE flags in use.
const (
	// IOLink holds the next SQE back until this one has succeeded in full. After
	// a failure or a short transfer, the next one completes with ECANCELED.
	IOLink SQEFlags = 1 << 2
	// FixedFile says that FD is a slot in the table of registered files.
	FixedFile SQEFlags = 1 << 0
	// BufferSelect lets the kernel pick a buffer from the BufferRing.
	BufferSelect SQEFlags = 1 << 5
)

// Values for single operations, each named after the SQE field that it goes in.
const (
	ModeAcceptMultishot = 1 << 0
	ModeRecvMultishot   = 1 << 1
	OpFlagsDatasync     = 1 << 0
	OpFlagsCancelAll    = 1<<0 | 1<<2
	SlotAny             = ^uint32(0)
)

const (
	cqeHasBuffer = 1 << 0
	cqeMore      = 1 << 1
	cqeNotice    = 1 << 3
)

// SetupFlags choose how a ring works. A kernel refuses those it does not know
// with EINVAL.
type SetupFlags uint32

// The set-up flags in use.
const (
	// IOPoll busy-waits on the device for O_DIRECT completions, instead of
	// taking interrupts. Such a ring can do little but read and write.
	IOPoll SetupFlags = 1 << 0
	// SQPoll starts a kernel thread that takes SQEs without being asked.
	SQPoll SetupFlags = 1 << 1
	// sqAffinity (SQ_AFF) keeps that thread on one core.
	sqAffinity SetupFlags = 1 << 2
	// SubmitAll carries on with a batch after a malformed SQE.
	SubmitAll SetupFlags = 1 << 7
	// CoopTaskrun lets completions wait for the thread's next system call
	// instead of interrupting it.
	CoopTaskrun SetupFlags = 1 << 8
	// SingleIssuer promises that only the thread that made the ring uses it.
	SingleIssuer SetupFlags = 1 << 12
	// DeferTaskrun lets completions wait until that thread asks for them.
	DeferTaskrun SetupFlags = 1 << 13
)

const (
	featSingleMmap     = 1 << 0
	featNoDrop         = 1 << 1
	featRWCurPos       = 1 << 3
	featSQPollNonFixed = 1 << 7
	featLinkedFile     = 1 << 12

	offsetRings = 0
	offsetSQEs  = 0x10000000

	enterGetEvents = 1 << 0
	enterExtArg    = 1 << 3
	enterSQWakeup  = 1 << 1

	sqNeedWakeup = 1 << 0
	sqCQOverflow = 1 << 1

	registerBuffers     = 0
	unregisterBuffers   = 1
	registerFiles       = 2
	registerFilesUpdate = 6
	registerProbe       = 8
	registerBufferRing  = 22
	registerMaxWorkers  = 19

	probeOpSupported = 1 << 0
)

// SQE is a submission queue entry: one request to the kernel.
type SQE struct {
	Op       Op
	Flags    SQEFlags
	Mode     uint16 // ioprio, which socket operations use for flags
	FD       int32
	Offset   uint64
	Addr     uint64
	Len      uint32
	OpFlags  uint32
	UserData uint64 // comes back in the CQE; an index, never a Go pointer
	BufIndex uint16
	_        uint16
	Slot     uint32 // a fixed file to fill or close, plus one; for a splice, its source
	_        [16]byte
}

// CQE is a completion queue entry: the kernel's answer to one SQE.
type CQE struct {
	UserData uint64
	Result   int32 // what the system call would return, or minus its errno
	Flags    uint32
}

// More reports that the request lives on, and will answer again.
func (c CQE) More() bool { return c.Flags&cqeMore != 0 }

// IsNotice reports the second answer to a zero-copy send: its buffer is free.
func (c CQE) IsNotice() bool { return c.Flags&cqeNotice != 0 }

type params struct {
	sqEntries    uint32
	cqEntries    uint32
	flags        SetupFlags
	sqCore       uint32
	sqIdleMillis uint32
	features     uint32
	_            [4]uint32
	sq           sqOffsets
	cq           cqOffsets
}

// sqOffsets and cqOffsets say where each field lies in the shared mapping.
type sqOffsets struct {
	head, tail, mask, entries, flags, dropped, array uint32
	_                                                [3]uint32
}

type cqOffsets struct {
	head, tail, mask, entries, overflow, cqes, flags uint32
	_                                                [3]uint32
}

type probe struct {
	_   [16]byte
	ops [256]probeOp
}

type probeOp struct {
	op    Op
	_     uint8
	flags uint16
	_     uint32
}

type filesUpdate struct {
	slot uint32
	_    uint32
	fds  *int32 // a 64-bit address
}

type bufferRingSetup struct {
	addr    uint64
	entries uint32
	_       [28]byte // the group, which is 0, and flags
}

// bufferRingEntry offers one buffer. The first entry's spare half-word is the ring's tail.
type bufferRingEntry struct {
	addr      uint64
	length    uint32
	idAndTail uint32
}

type waitArg struct {
	_       [16]byte       // a signal mask
	timeout *unix.Timespec // a 64-bit address
}
