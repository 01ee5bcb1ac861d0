package job

import (
	"context"
	"os"
	"time"

	"ringsync/internal/core/dest"
)

// AwaitRival is for a run whose client is on another machine, and holds root as Env.KeepRoot gave it.
// It reports true once the client has fallen silent and another run wants the destination.
func AwaitRival(ctx context.Context, root *os.File, silence func() time.Duration) bool {
	const soonest = 50 * time.Millisecond
	fd := int(root.Fd())
	dest.OfferToGiveWay(fd)
	for {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(max(dest.GiveWayAfter-silence(), soonest)):
		}
		if silence() >= dest.GiveWayAfter && dest.IsKnockedAt(fd) {
			return true
		}
	}
}

// Knock is for a run that will lock the open directory itself. It waits a little for one that may give way.
func Knock(ctx context.Context, dir int) { dest.Knock(dir, func() bool { return ctx.Err() != nil }) }
