package mirror

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/meta"
	"ringsync/internal/text"
)

var (
	errClobber = errors.New("exists with other content, and --no-clobber keeps it")
	// ErrNotEmpty fails an entry whose name a directory has.
	ErrNotEmpty = errors.New("a directory that is not empty is in the way; --delete removes it")
)

// decide does the least that makes the task's names right: keep what is there,
// link to an earlier snapshot, or make the entry anew.
func (w *worker) decide(t *task, sourceDir int) {
	src := w.sourceRef(t, sourceDir)
	if !w.admitNames(t, src) {
		return
	}
	if w.report.Explain {
		w.explain(t, src)
	}
	if t.mismatches == 0 {
		shortcuts := [...]func(*task, fsx.Ref) (bool, error){w.keepExisting, w.linkToReference}
		if w.opts.LinkEagerly && fsx.IsRegular(&t.stat) {
			slices.Reverse(shortcuts[:])
		}
		for _, shortcut := range shortcuts {
			done, err := shortcut(t, src)
			if err != nil {
				w.failSource(t, "read", err)
			}
			if done || err != nil {
				return
			}
		}
	}
	switch {
	case !fsx.IsRegular(&t.stat):
		w.makeSpecial(t, src)
	case w.opts.Series.isResting(t.names[0].place) && w.manifest == nil:
		w.uncopied.addFile(&t.stat)
		w.end(t)
	default:
		w.startCopy(t, src)
	}
}

// admitNames looks at what each name holds, and drops those that must be left
// alone. It returns false if that ended the task.
func (w *worker) admitNames(t *task, src fsx.Ref) bool {
	if !w.admit(t, src, &t.names[0]) {
		w.dropLeader(t)
		return false
	}
	admitted := t.names[:1]
	for _, name := range t.names[1:] {
		if w.admit(t, src, &name) {
			admitted = append(admitted, name)
		} else {
			w.endName(&name)
		}
	}
	t.names = admitted
	return true
}

func (w *worker) admit(t *task, src fsx.Ref, name *target) bool {
	if name.dir.absent || name.dir.fresh && t.collisions == 0 {
		return !w.opts.SkipNew
	}
	var sourceErr error
	admitted := false
	err := w.atDest(name.place, func(at fsx.Ref) error {
		old, err := at.Stat()
		name.old, name.known = &old, false
		switch {
		case err == unix.ENOENT:
			name.old, admitted = nil, !w.opts.SkipNew
			return nil
		case err != nil:
			return err
		case w.opts.SkipExisting:
			return nil
		case w.opts.NoClobber:
			if admitted, sourceErr = w.sameContent(t, src, at, name); !admitted && sourceErr == nil {
				return errClobber
			}
			return nil
		case fsx.IsDir(&old) && w.opts.Delete == nil && !w.isEmpty(at):
			return ErrNotEmpty
		case w.opts.Update && fsx.IsRegular(&t.stat) && fsx.IsRegular(&old) && w.opts.isNewer(old.Mtim, t.stat.Mtim):
			if sourceErr = w.hashForManifest(t, src); sourceErr == nil {
				w.count(func(s *Summary) { s.Unchanged++ })
				w.listInManifest(t, name.place)
			}
			if w.needsHash() {
				w.warnOnce("update", "--update keeps newer files, such as "+text.Quote(w.pair.Dst(name.path()))+"; they are not verified, and may not match the manifest")
			}
			return nil
		}
		admitted = true
		return nil
	})
	if err != nil {
		w.uncopied.addFile(&t.stat)
		w.destFailed("replace", name.dir, w.destName(name.place), err)
	} else if sourceErr != nil {
		w.sourceFailed("read", t.names[0].source, t.names[0].path(), sourceErr)
	}
	return admitted
}

func (w *worker) isEmpty(dir fsx.Ref) bool {
	fd, err := fsx.Open(dir.FD, dir.Name, unix.O_PATH|unix.O_DIRECTORY, 0, false)
	if err != nil {
		return false
	}
	defer fsx.Close(fd)
	return !anyName(fd, func(string) bool { return true })
}

// keepExisting finishes the task with an inode that the destination has
// already, if one will do. The error is the source's.
func (w *worker) keepExisting(t *task, src fsx.Ref) (done bool, err error) {
	for i := range t.names {
		name := &t.names[i]
		if name.old == nil {
			continue
		}
		if i > 0 && t.names[i-1].old != nil && fsx.IDOf(t.names[i-1].old) == fsx.IDOf(name.old) {
			name.misleading = t.names[i-1].misleading
			continue // judged already
		}
		openErr := w.atDest(name.place, func(at fsx.Ref) error {
			done, err = w.keep(t, src, at, name)
			return nil
		})
		if done {
			w.linkFollowers(t, i)
		}
		if done || err != nil || openErr != nil {
			break
		}
	}
	return done, err
}

// keep reports whether the entry at name can stay, and repairs its metadata if
// so. Trouble with the entry itself is a reason to replace it, not an error.
func (w *worker) keep(t *task, src, at fsx.Ref, name *target) (bool, error) {
	if current, err := w.isCurrent(t, src, at, name); !current {
		return false, err
	}
	want, err := w.wanted(src, &t.stat, name.dir, name.old)
	if err == nil {
		err = w.hashForManifest(t, src)
	}
	if err != nil {
		return false, err
	}
	have, err := w.readDestMetadata(at, name.old)
	if err != nil {
		return false, nil
	}

	if w.opts.Series.changedSinceWhole(&t.stat) {
		w.noteShared(name.old, len(t.names))
	}
	shortfall := w.shortfall(name.dir, want, have, name.old)
	needsRepair := shortfall != 0
	want.Ignored |= meta.Mtime &^ shortfall
	// Metadata belongs to the inode. If it has other names, perhaps in a
	// snapshot, a repair would alter them too.
	if needsRepair && !t.ownsAllLinks(name.old) {
		if w.opts.KeepContent && fsx.IsRegular(&t.stat) {
			return w.repairApart(t, name, at, want), nil
		}
		if !fsx.IsRegular(&t.stat) || !w.copyWouldMatch(name.dir, want, have) {
			return false, nil
		}
		needsRepair = false
	}
	if name.old.Nlink > 1 && !w.claim(name.old) {
		return false, nil
	}
	if needsRepair {
		if !w.opts.DryRun && w.apply(at, want, have, name.dir, at.Name) != nil {
			return false, nil
		}
		w.actOn(Repair, t, name, "")
	}
	if w.flushKept(t, name.dir, at) != nil {
		name.misleading = true
		return false, nil
	}
	name.misleading = false
	w.countKept(t, name.place)
	return true, nil
}

func (t *task) ownsAllLinks(st *unix.Stat_t) bool {
	own := 0
	for _, name := range t.names {
		if name.old != nil && fsx.IDOf(name.old) == fsx.IDOf(st) {
			own++
		}
	}
	return own >= int(st.Nlink)
}

func (w *worker) countKept(t *task, at place) {
	if fsx.IsRegular(&t.stat) {
		w.count(func(s *Summary) { s.Unchanged++ })
		w.prove(t, at)
	}
}
