package ring

import (
	"testing"
	"unsafe"
)

func TestLayoutsMatchTheKernel(t *testing.T) {
	var (
		sqe SQE
		cqe CQE
		p   params
		pr  probe
	)
	for _, c := range []struct {
		what      string
		got, want uintptr
	}{
		{"sizeof sqe", unsafe.Sizeof(sqe), 64},
		{"sqe.flags", unsafe.Offsetof(sqe.Flags), 1},
		{"sqe.fd", unsafe.Offsetof(sqe.FD), 4},
		{"sqe.off", unsafe.Offsetof(sqe.Offset), 8},
		{"sqe.addr", unsafe.Offsetof(sqe.Addr), 16},
		{"sqe.len", unsafe.Offsetof(sqe.Len), 24},
		{"sqe.rw_flags", unsafe.Offsetof(sqe.OpFlags), 28},
		{"sqe.user_data", unsafe.Offsetof(sqe.UserData), 32},
		{"sqe.buf_index", unsafe.Offsetof(sqe.BufIndex), 40},
		{"sqe.ioprio", unsafe.Offsetof(sqe.Mode), 2},
		{"sqe.file_index", unsafe.Offsetof(sqe.Slot), 44},
		{"sizeof buf_reg", unsafe.Sizeof(bufferRingSetup{}), 40},
		{"sizeof buf", unsafe.Sizeof(bufferRingEntry{}), 16},
		{"buf.bid", unsafe.Offsetof(bufferRingEntry{}.idAndTail), 12},
		{"sizeof getevents_arg", unsafe.Sizeof(waitArg{}), 24},
		{"sizeof cqe", unsafe.Sizeof(cqe), 16},
		{"cqe.res", unsafe.Offsetof(cqe.Result), 8},
		{"cqe.flags", unsafe.Offsetof(cqe.Flags), 12},
		{"sizeof params", unsafe.Sizeof(p), 120},
		{"params.flags", unsafe.Offsetof(p.flags), 8},
		{"params.sq_thread_cpu", unsafe.Offsetof(p.sqCore), 12},
		{"params.sq_thread_idle", unsafe.Offsetof(p.sqIdleMillis), 16},
		{"sizeof files_update", unsafe.Sizeof(filesUpdate{}), 16},
		{"files_update.fds", unsafe.Offsetof(filesUpdate{}.fds), 8},
		{"params.features", unsafe.Offsetof(p.features), 20},
		{"params.sq_off", unsafe.Offsetof(p.sq), 40},
		{"params.cq_off", unsafe.Offsetof(p.cq), 80},
		{"sq_off.flags", unsafe.Offsetof(p.sq.flags), 16},
		{"sq_off.array", unsafe.Offsetof(p.sq.array), 24},
		{"cq_off.cqes", unsafe.Offsetof(p.cq.cqes), 20},
		{"probe.ops", unsafe.Offsetof(pr.ops), 16},
		{"sizeof probe_op", unsafe.Sizeof(pr.ops[0]), 8},
		{"probe_op.flags", unsafe.Offsetof(pr.ops[0].flags), 2},
	} {
		if c.got != c.want {
			t.Errorf("%s is %d, want %d", c.what, c.got, c.want)
		}
	}
}
