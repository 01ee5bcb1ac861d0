package move

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
)

var (
	errCopyGone = errors.New("its copy has been changed or removed, so it stays")
	errSameFile = errors.New("the destination shows this very file through another mount, so it stays")
	errUnproven = errors.New("the destination's file could be this very one, seen through a mount, so it stays")
)

// unlink removes an entry if its copy is still there, and is another entry. A network
// or union mount can show one file at both paths, under two numbers.
func (r *remover) unlink(a *arrival, at fsx.Ref) error {
	isDir := a.kind == meta.Directory
	isView := r.kind.MayShowOthers() && !isOnDisk(r.fd)
	if r.dest == nil { // the far end has looked at the copy
		if a.wasThere && (a.inView || isView) {
			return errUnproven
		}
		return at.Unlink(isDir)
	}

	copies, err := fsx.OpenLong(int(r.dest.Fd()), r.dir, unix.O_PATH, false)
	if err != nil {
		return errCopyGone
	}
	defer fsx.Close(copies)
	copied, err := fsx.At(copies, path.Base(r.pair.Counterpart(a.path))).Describe()
	switch {
	case err != nil, copied.Type() != a.kind, !isDir && copied.Mtime != a.copyMtime:
		return errCopyGone
	case r.isNeighbour(copies):
	case a.wasThere && (!r.kind.IsNative() || !fsx.FilesystemOf(copies).IsNative()),
		isView && r.kind.MayBeUnion(): // which removes the name from all its parts, and the destination may be one
		return unlinkIfApart(at, copies, isDir)
	}
	return at.Unlink(isDir)
}

// isNeighbour reports a lone file whose copy has plainly another name in the same directory.
func (r *remover) isNeighbour(copies int) bool {
	if !r.pair.IsFile() || plan.FoldKey(r.pair.SrcName) == plan.FoldKey(r.pair.DstName) {
		return false
	}
	here, hereErr := fsx.FD(r.fd).Describe()
	there, thereErr := fsx.FD(copies).Describe()
	return hereErr == nil && thereErr == nil && here.ID == there.ID
}

// unlinkIfApart renames the entry first, and looks for its new name among the copies.
func unlinkIfApart(at fsx.Ref, copies int, isDir bool) error {
	// No cache knows of a fresh name, and it is none that a sync would clear away.
	aside := fsx.At(at.FD, ".ringsync-moving-"+rand.Text())
	if err := at.RenameTo(aside, false); err == unix.EXDEV && isDir { // as overlayfs says of a lower directory
		return errUnproven
	} else if err != nil {
		return err
	}
	why := errSameFile
	if _, err := fsx.At(copies, aside.Name).Stat(); err == unix.ENOENT {
		if why = aside.Unlink(isDir); why == nil {
			return nil
		}
	}
	if err := aside.RenameTo(at, false); err != nil {
		return fmt.Errorf("it is left as %s: %w", text.Quote(aside.Name), err)
	}
	return why
}

// isOnDisk reports a FUSE filesystem that has a device of its own, as for a card.
func isOnDisk(dir int) bool { return strings.HasPrefix(fsx.TypeOf(dir), "fuseblk") }
