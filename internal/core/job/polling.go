package job

import (
	"cmp"
	"context"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/core/dest"
	"ringsync/internal/model/problem"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
)

// checkPolling copies one block to a file without a name. A polled ring can be
// made anywhere; only a real transfer shows whether both devices can be polled.
func (j *job) checkPolling(ctx context.Context, tree *dest.Tree) error {
	if j.req.Copy.Tuning.With&engine.IOPoll == 0 || j.req.Write.DryRun {
		return nil
	}
	src, size := j.local.OpenAnyFile(ctx)
	if size == 0 {
		return nil
	}
	defer fsx.Close(src)
	dst, err := tree.OpenScratch()
	if err == nil {
		defer fsx.Close(dst)
		err = pollOnce(ctx, j.req.Copy, src, dst, size)
	}
	if err != nil {
		return problem.Because(problem.CannotPoll, err)
	}
	return nil
}

func pollOnce(ctx context.Context, c request.Copying, src, dst int, size int64) (copyErr error) {
	srcAlign, dstAlign := fsx.EnableDirect(src), fsx.EnableDirect(dst)
	if srcAlign == 0 || dstAlign == 0 || fsx.FilesystemOf(src).IsFUSE() {
		return unix.EOPNOTSUPP
	}
	e, err := engine.Open(c.Engine, c.Tuning)
	if err != nil {
		return err
	}
	align := max(srcAlign, dstAlign)
	e.Copy(ctx, engine.Job{
		Src: src, Dst: dst, Align: align, Ranges: []engine.Range{{Length: min(size, int64(align))}},
		Done: func(result engine.Result) { copyErr = result.Err },
	})
	closeErr := e.Close()
	return cmp.Or(copyErr, closeErr)
}
