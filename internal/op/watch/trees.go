package watch

import (
	"fmt"
	"os"

	"ringsync/internal/core/source"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// trees makes sure that every round has the two directories that the first had.
// A far destination is checked and locked by its own machine.
type trees struct {
	source, dest operand.Identity
	lock         *os.File // the destination, once the first round has opened it
}

func (t *trees) check(pair operand.Pair) error {
	switch source := operand.Identify(fsx.Path(pair.SrcDir)); {
	case t.source == operand.Identity{}:
		t.source = source
	case source != t.source:
		return fmt.Errorf("source %s is gone, or is no longer the same directory", text.Quote(pair.SrcDir))
	case t.lock != nil && operand.Identify(fsx.Path(pair.DstDir)) != t.dest:
		return problem.At(problem.DestReplaced, pair.DstDir)
	}
	return nil
}

// isOtherRoot catches a source that was replaced after check. The next round reports that.
func (t *trees) isOtherRoot(dir *source.Listing) bool {
	return dir.Path == "." && dir.Inode.Stat.ID != t.source.ID
}

func (t *trees) keep(root *os.File) { t.lock, t.dest = root, operand.Identify(fsx.FD(int(root.Fd()))) }

func (t *trees) close() {
	if t.lock != nil {
		_ = t.lock.Close()
	}
}
