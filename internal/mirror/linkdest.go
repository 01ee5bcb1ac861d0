package mirror

import (
	"cmp"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/operand"
	"ringsync/internal/text"
)

var errOtherFilesystem = errors.New("it is on another filesystem than the destination")

// reference is an earlier snapshot, whose unchanged files are linked instead of copied.
type reference struct {
	root int
	name string // as the user wrote it
}

func (r *run) openReferences() {
	for _, name := range r.opts.LinkDests {
		path, err := operand.Real(r.spellFromDest(name))
		root := -1
		if err == nil {
			root, err = r.openReference(name, path)
		}
		if err != nil {
			r.warn(fmt.Sprintf("--link-dest %s: %s; files are copied instead", text.Quote(cmp.Or(path, name)), text.Error(err)))
			continue
		}
		r.references = append(r.references, reference{root, name})
	}
}

func (r *run) openReference(name, path string) (int, error) {
	path = existing(r.spellFromDest(name), path)
	root, err := fsx.Open(unix.AT_FDCWD, path, unix.O_RDONLY|unix.O_DIRECTORY, 0, true)
	if err != nil {
		return -1, err
	}
	st, err := fsx.FD(root).Stat()
	dest, destErr := fsx.Ref{FD: unix.AT_FDCWD, Name: nearestDirectory(r.pair.DstDir), Follow: true}.Stat()
	if err == nil && destErr == nil && st.Dev != dest.Dev {
		err = errOtherFilesystem
	}
	// A new name must not reach the disk before the content it stands for.
	if err == nil && r.opts.Fsync && !r.opts.DryRun {
		err = fsx.Syncfs(root)
	}
	if err != nil {
		fsx.Close(root)
		return -1, err
	}
	return root, nil
}

// linkToReference finishes the task with a file of an earlier snapshot, if one
// has its content and metadata. The error is the source's.
func (w *worker) linkToReference(t *task, src fsx.Ref) (done bool, err error) {
	if !fsx.IsRegular(&t.stat) && (!w.opts.LinkEagerly || t.names[0].old != nil) {
		return false, nil
	}
	for _, ref := range w.references {
		for i := range t.names {
			if done, err = w.linkFrom(ref, t, src, &t.names[i]); done {
				w.linkFollowers(t, i)
			}
			if done || err != nil {
				return done, err
			}
		}
	}
	return false, nil
}

func (w *worker) linkFrom(ref reference, t *task, src fsx.Ref, name *target) (bool, error) {
	dir, err := fsx.OpenDir(ref.root, name.dir.path(), unix.O_PATH, false)
	if err != nil {
		return false, nil // the snapshot does not have it
	}
	defer fsx.Close(dir)
	from := fsx.At(dir, w.destName(name.place))
	st, err := from.Stat()
	// A link to the source's own inode would be no copy, and would change it.
	if err != nil || fsx.IDOf(&st) == fsx.IDOf(&t.stat) {
		return false, nil
	}
	if current, err := w.isCurrent(t, src, from, &target{place: name.place, old: &st}); !current {
		return false, err
	}
	want, err := w.wanted(src, &t.stat, name.dir, &st)
	if err == nil {
		err = w.hashForManifest(t, src)
	}
	if err != nil {
		return false, err
	}
	have, haveErr := w.readDestMetadata(from, &st)
	fits := haveErr == nil && (w.shortfall(name.dir, want, have, &st) == 0 || w.copyWouldMatch(name.dir, want, have))
	if !fits || !w.claim(&st) || w.flushKept(t, name.dir, from) != nil {
		return false, nil
	}
	if name.old != nil && fsx.IDOf(name.old) == fsx.IDOf(&st) {
		w.countKept(t, name.place)
		return true, nil
	}
	reused := *name
	reused.change.Reused = true
	if w.link(t, &reused, from, fsx.Under(ref.name, w.pair.Counterpart(name.path()))) != nil {
		return false, nil
	}
	*name = reused
	return true, nil
}
