package mirror

import (
	"context"
	"fmt"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/fsx"
	"ringsync/internal/text"
	"ringsync/walk"
)

// checkPolling copies one block to a file without a name. A polled ring can be
// made anywhere; only a real transfer shows whether both devices can be polled.
func (s *site) checkPolling(ctx context.Context, opts Options) error {
	if opts.Tuning.With&engine.IOPoll == 0 {
		return nil
	}
	search, found := context.WithCancel(ctx)
	defer found()
	var err error
	_ = walk.Each(search, s.pair.SrcDir, s.selection, 1, func(path string, st *unix.Stat_t, _ error) { // the run reports what cannot be read
		if st == nil || !fsx.IsRegular(st) || st.Size == 0 {
			return
		}
		if src, _, openErr := fsx.OpenContent(s.sourceFD, path, true); openErr == nil {
			defer fsx.Close(src)
			err = s.pollOnce(ctx, opts, src, st.Size)
			found()
		}
	})
	if err != nil {
		return fmt.Errorf("--iopoll is %w: %s: both trees must lie on devices with poll queues, such as NVMe with nvme.poll_queues set",
			engine.ErrUnavailable, text.Error(err))
	}
	return nil
}

func (s *site) pollOnce(ctx context.Context, opts Options, src int, size int64) error {
	dst, err := fsx.OpenScratch(nearestDirectory(s.pair.DstDir))
	if err != nil {
		return err
	}
	defer fsx.Close(dst)
	srcAlign, dstAlign := fsx.SetDirect(src), fsx.SetDirect(dst)
	if srcAlign == 0 || dstAlign == 0 || fsx.FilesystemOf(src).IsFUSE() {
		return unix.EOPNOTSUPP
	}
	align := max(srcAlign, dstAlign)
	return copyNow(ctx, opts.Engine, opts.Tuning, engine.Job{Src: src, Dst: dst, Align: align, Ranges: []engine.Range{{Length: min(size, int64(align))}}})
}
