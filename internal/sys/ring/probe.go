package ring

import (
	"slices"
	"strconv"
	"strings"
	"unsafe"
)

// Ops asks the kernel which operations it knows.
func (r *Ring) Ops() ([]Op, error) {
	var p probe
	err := r.register(registerProbe, unsafe.Pointer(&p), len(p.ops))
	var known []Op
	for op, entry := range p.ops {
		if entry.flags&probeOpSupported != 0 {
			known = append(known, Op(op))
		}
	}
	return known, err
}

// Supports reports whether the kernel knows all the given operations.
func (r *Ring) Supports(ops ...Op) (bool, error) {
	known, err := r.Ops()
	return !slices.ContainsFunc(ops, func(op Op) bool { return !slices.Contains(known, op) }), err
}

// LinksFiles reports whether a request can use a slot that an earlier request
// of its chain fills. Before Linux 5.17, the slot is looked up too soon.
func (r *Ring) LinksFiles() bool { return r.features&featLinkedFile != 0 }

// Features names what the kernel announced when the ring was made.
func (r *Ring) Features() []string {
	var names []string
	for bit := range 32 {
		if r.features&(1<<bit) != 0 {
			names = append(names, nth(featureNames, bit, "BIT_"))
		}
	}
	return names
}

func (op Op) String() string { return nth(opNames, int(op), "OP_") }

func nth(names string, n int, otherwise string) string {
	if all := strings.Fields(names); n < len(all) {
		return all[n]
	}
	return otherwise + strconv.Itoa(n)
}

// The kernel's names, in the order of their numbers.
const (
	featureNames = `SINGLE_MMAP NODROP SUBMIT_STABLE RW_CUR_POS CUR_PERSONALITY FAST_POLL POLL_32BITS SQPOLL_NONFIXED
		EXT_ARG NATIVE_WORKERS RSRC_TAGS CQE_SKIP LINKED_FILE REG_REG_RING RECVSEND_BUNDLE MIN_TIMEOUT RW_ATTR NO_IOWAIT`
	opNames = `NOP READV WRITEV FSYNC READ_FIXED WRITE_FIXED POLL_ADD POLL_REMOVE SYNC_FILE_RANGE SENDMSG
		RECVMSG TIMEOUT TIMEOUT_REMOVE ACCEPT ASYNC_CANCEL LINK_TIMEOUT CONNECT FALLOCATE OPENAT CLOSE
		FILES_UPDATE STATX READ WRITE FADVISE MADVISE SEND RECV OPENAT2 EPOLL_CTL
		SPLICE PROVIDE_BUFFERS REMOVE_BUFFERS TEE SHUTDOWN RENAMEAT UNLINKAT MKDIRAT SYMLINKAT LINKAT
		MSG_RING FSETXATTR SETXATTR FGETXATTR GETXATTR SOCKET URING_CMD SEND_ZC SENDMSG_ZC READ_MULTISHOT
		WAITID FUTEX_WAIT FUTEX_WAKE FUTEX_WAITV FIXED_FD_INSTALL FTRUNCATE BIND LISTEN RECV_ZC EPOLL_WAIT
		READV_FIXED WRITEV_FIXED PIPE`
)
