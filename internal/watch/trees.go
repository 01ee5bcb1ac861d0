package watch

import (
	"fmt"
	"os"

	"ringsync/internal/fsx"
	"ringsync/internal/meta"
	"ringsync/internal/operand"
	"ringsync/internal/text"
)

// trees makes sure that every round has the two directories that the first had.
type trees struct {
	source, dest identity
	lock         *os.File // the destination, once the first round has opened it
}

// identity tells a directory from a later one that has its inode number.
type identity struct {
	id   meta.ID
	born meta.Time
}

func identify(ref fsx.Ref) identity {
	st, _ := ref.Describe() // a failure gives the zero ID, which matches nothing
	return identity{st.ID, ref.Born()}
}

func (t *trees) check(pair operand.Pair) error {
	const replaced = "%s %s is gone, or is no longer the same directory"
	switch source := identify(fsx.Path(pair.SrcDir)); {
	case t.lock == nil:
		t.source = source
	case source != t.source:
		return fmt.Errorf(replaced, "source", text.Quote(pair.SrcDir))
	case identify(fsx.Path(pair.DstDir)) != t.dest:
		return fmt.Errorf(replaced, "destination", text.Quote(pair.DstDir))
	}
	return nil
}

func (t *trees) keep(root *os.File) { t.lock, t.dest = root, identify(fsx.FD(int(root.Fd()))) }

func (t *trees) close() {
	if t.lock != nil {
		_ = t.lock.Close()
	}
}
