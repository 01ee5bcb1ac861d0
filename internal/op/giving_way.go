package op

import (
	"context"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/job"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
)

// A directory of snapshots is locked as a whole, above the tree that a job fills.
// So that is where a run whose client has gone offers to give way, and where the next one knocks.

// knockAtSnapshots comes before the baton, which the run that gives way has too. A later try needs only the baton.
func knockAtSnapshots(ctx context.Context, req *request.Request) {
	locks := req.Op == request.Snapshot || req.Op == request.PruneSnapshots || req.Op == request.RepairSnapshots
	if !locks || req.Write.DryRun || req.Retry.Began > 0 {
		return
	}
	if dir, err := fsx.Open(unix.AT_FDCWD, string(req.Dest().Path), unix.O_RDONLY|unix.O_DIRECTORY, 0, true); err == nil { // or the run reports it
		defer fsx.Close(dir)
		job.Knock(ctx, dir)
	}
}

// keepingParent gives keep the directory of snapshots in place of the new tree.
func keepingParent(keep func(*os.File)) func(*os.File) {
	if keep == nil {
		return nil
	}
	return func(tree *os.File) {
		defer tree.Close()
		if dir, err := fsx.Open(int(tree.Fd()), "..", unix.O_RDONLY|unix.O_DIRECTORY, 0, false); err == nil { // or it ends only with its timeout
			keep(os.NewFile(uintptr(dir), ".."))
		}
	}
}
